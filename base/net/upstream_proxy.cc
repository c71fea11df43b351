#include "base/net/upstream_proxy.h"

#include <algorithm>
#include <vector>

#include "base/digest.h"
#include "base/net/address.h"
#include "base/net/web_url.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::string first_set(const Environment& environment,
                      std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = environment.find(name);
    if (found != environment.end() && !found->second.empty()) return found->second;
  }
  return "";
}

bool is_excepted(const Endpoint& host, const std::string& exceptions) {
  const std::string entries = replace_all(ascii_lower(exceptions), " ", ",");
  return std::ranges::any_of(split(entries, ','), [&](std::string_view entry) {
    if (entry == "*") return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto named = parse_endpoint(entry);
    return named && (named->port == 0 || named->port == host.port) &&
           (host.host == named->host || host.host.ends_with('.' + named->host));
  });
}

}  // namespace

Result<std::optional<UpstreamProxy>> upstream_proxy_for(const Endpoint& host, bool is_plain_http,
                                                        const Environment& environment) {
  std::string url =
      is_plain_http
          ? first_set(environment, {"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"})
          : first_set(environment, {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"});
  if (url.empty() || locality_of(host.host) == Locality::loopback ||
      is_excepted(host, first_set(environment, {"no_proxy", "NO_PROXY"}))) {
    return std::nullopt;
  }
  constexpr std::string_view scheme = "http://";
  if (url.starts_with(scheme)) url.erase(0, scheme.size());
  if (url.contains("://"))
    return fail("the gate's proxy variables name a proxy that is not http://, which it cannot use");
  const std::size_t at = url.rfind('@');
  auto endpoint = parse_web_url(format("{}{}", scheme, url.substr(at + 1)));
  if (!endpoint)
    return fail("the gate's proxy variables cannot be read: {}", endpoint.error().message);
  return UpstreamProxy{
      std::move(*endpoint),
      at == std::string::npos ? "" : "Basic " + base64(percent_decode(url.substr(0, at)))};
}

}  // namespace toolgate::inline base
