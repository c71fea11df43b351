#include "base/net/resolver.h"

#include <netdb.h>

#include <algorithm>
#include <array>

#include "base/async/workers.h"
#include "base/format.h"
#include "base/net/address.h"
#include "base/net/url.h"

namespace toolgate::inline base {

namespace {

constexpr Duration lookup_timeout = std::chrono::seconds(15);

std::vector<std::string> look_up_addresses(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  std::vector<std::string> addresses;
  if (getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0)
      continue;
    const auto address =
        parse_endpoint(each->ai_family == AF_INET6 ? format("[{}]", text.data()) : text.data());
    if (address && std::ranges::count(addresses, address->host) == 0)
      addresses.push_back(address->host);
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace

Task<std::vector<std::string>> resolve_name(std::string name) {
  std::vector<std::string> addresses;
  if (is_address(name)) addresses.push_back(name);
  if (name == "localhost" || name.ends_with(".localhost")) addresses = {"127.0.0.1", "[::1]"};
  if (!addresses.empty()) co_return addresses;
  const auto looking = off_loop(Chore::look_up, [name] { return look_up_addresses(name); });
  auto found = co_await within(lookup_timeout, wait_for(looking));
  co_return std::move(found).value_or(addresses);
}

}  // namespace toolgate::inline base
