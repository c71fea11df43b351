#include "mcp/http_access.h"

#include <algorithm>

#include "base/digest.h"
#include "base/net/address.h"
#include "base/net/url.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

bool is_own_origin(const std::string& origin, const Endpoint& host) {
  const auto page = parse_web_url(origin);
  if (!page) return false;
  const bool are_both_here =
      locality_of(page->host) == Locality::loopback && locality_of(host.host) == Locality::loopback;
  return (page->host == host.host || are_both_here) &&
         (host.port == 0 ? page->port == 80 || page->port == 443 : page->port == host.port);
}

}  // namespace

std::expected<std::string, HttpProblem> HttpAccess::admit(const HttpHead& request) const {
  const auto host = parse_endpoint(request.find("Host").value_or(""));
  if (!host ||
      !(is_address(host->host) || host->host == "localhost" || host_names.contains(host->host)))
    return std::unexpected(
        HttpProblem{403, "the Host is not this gate's; --allow-host adds a name"});
  if (const auto origin = request.find("Origin"); origin && !is_own_origin(*origin, *host))
    return std::unexpected(HttpProblem{403, "the request comes from a page of another origin"});
  if (tokens.empty()) return "";

  constexpr std::string_view scheme = "bearer ";
  const std::string field = request.find("Authorization").value_or("");

  const std::string given =
      ascii_lower(field).starts_with(scheme) ? field.substr(scheme.size()) : "";
  const auto known = std::ranges::find_if(
      tokens, [&](const std::string& token) { return are_same_secret(token, given); });
  if (known != tokens.end()) return *known;
  return std::unexpected(HttpProblem{
      401, "the request needs Authorization: Bearer, with a token from TOOLGATE_TOKEN"});
}

}  // namespace toolgate::mcp
