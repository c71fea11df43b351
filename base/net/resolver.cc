#include "base/net/resolver.h"

#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/async/line_reader.h"
#include "base/net/url.h"
#include "sandbox/process.h"

namespace toolgate {
namespace {

constexpr Duration lookup_timeout = std::chrono::seconds(15);

int print_addresses(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return 1;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0)
      continue;
    write_all(STDOUT_FILENO, each->ai_family == AF_INET6 ? format("[{}]\n", text.data())
                                                         : format("{}\n", text.data()));
  }
  return 0;
}

}  // namespace

// In a child, since getaddrinfo blocks and the gate must stay one thread to be able to fork.
Task<std::vector<std::string>> resolve_name(std::string name) {
  std::vector<std::string> addresses;
  if (is_address(name)) addresses.push_back(name);
  if (name == "localhost" || name.ends_with(".localhost")) addresses = {"127.0.0.1", "[::1]"};
  if (!addresses.empty()) co_return addresses;

  auto child = spawn({.command = {.cwd = "/"}, .body = [&] { return print_addresses(name); }});
  if (!child) co_return addresses;
  LineSplitter lines(NI_MAXHOST, [&](Line line) {
    const auto address = parse_endpoint(line.text);
    if (address && std::ranges::count(addresses, address->host) == 0)
      addresses.push_back(address->host);
  });
  co_await within(lookup_timeout, read_lines(std::move(child->output), std::move(lines)));
  co_return addresses;
}

}  // namespace toolgate
