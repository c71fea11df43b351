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

std::optional<HttpProblem> HttpAccess::refuse_host(const HttpHead& request) const {
  const auto host = parse_endpoint(request.find("Host").value_or(""));
  if (!host ||
      !(is_address(host->host) || host->host == "localhost" || host_names.contains(host->host)))
    return HttpProblem{403, "the Host is not this gate's; --allow-host adds a name"};
  if (const auto origin = request.find("Origin"); origin && !is_own_origin(*origin, *host))
    return HttpProblem{403, "the request comes from a page of another origin"};
  return std::nullopt;
}

Task<std::expected<Visitor, HttpProblem>> HttpAccess::admit(const HttpHead& request) const {
  if (tokens.empty() && provider == nullptr) co_return Visitor();

  constexpr std::string_view scheme = "bearer ";
  const std::string field = request.find("Authorization").value_or("");
  const std::string given =
      ascii_lower(field.substr(0, scheme.size())) == scheme ? field.substr(scheme.size()) : "";
  if (provider != nullptr && !given.empty()) {
    auto person = co_await provider->check(given);
    if (!person) co_return std::unexpected(person.error());
    // With other groups, a person has other rules, and so needs another session.
    std::string key = sha256({person->name, "\n", json_string_array(person->groups)});
    co_return Visitor{std::move(key), std::move(*person)};
  }
  if (std::ranges::any_of(tokens, std::bind_front(are_same_secret, given)))
    co_return Visitor{sha256({given})};
  co_return std::unexpected(
      HttpProblem{401, format("the request needs Authorization: Bearer, with a token from {}",
                              provider != nullptr ? "the team's provider" : "TOOLGATE_TOKEN")});
}

}  // namespace toolgate::mcp
