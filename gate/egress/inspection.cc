#include "gate/egress/inspection.h"

#include <algorithm>

#include "base/net/request_path.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/broker_credentials.h"
#include "gate/egress/clearing.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t most_branches_looked_at = 8;
constexpr std::size_t most_repositories = 256;

bool is_at_real_url(const sandbox::ResolvedCredential& credential, const Endpoint& host) {
  return credential.url_env.empty() && credential.host == host;
}

}  // namespace

bool inspects_some_host(const Policy& policy) {
  const auto is_on_requests = [](const ListedRule& rule) {
    return rule.kind == EffectKind::net && parts_of_host_pattern(rule.pattern).host != rule.pattern;
  };
  return std::ranges::any_of(policy.rules(), is_on_requests) ||
         std::ranges::count(policy.settings().sandbox.credentials, "", &Credential::url_env) > 0 ||
         !registry_logins(policy.places()).empty();
}

bool Inspection::adds_to(const Endpoint& host) const {
  return std::ranges::any_of(credentials_of(*session_.gate.policy(), server_),
                             [&](const auto& each) { return is_at_real_url(each, host); }) ||
         std::ranges::any_of(
             registries_, [&](const RegistryLogin& each) { return each.credential.host == host; });
}

sandbox::ResolvedCredential Inspection::learnt(sandbox::ResolvedCredential credential) {
  std::erase_if(credential.secrets,
                [](const std::string& each) { return each.size() < shortest_secret; });
  for (const std::string& secret : credential.secrets)
    session_.gate.secrets().learn(secret, credential.host.text());
  return credential;
}

Task<Result<sandbox::ResolvedCredential>> Inspection::ghs_login(Endpoint host) {
  // GitHub's own hosts have their API under another name, and an Enterprise Server has not.
  std::string site = WebUrl{true, host}.authority();
  if (site.ends_with(".github.com") || site.ends_with(".ghe.com")) {
    for (const std::string_view service : {"api.", "uploads."}) {
      if (site.starts_with(service)) site.erase(0, service.size());
    }
  }
  // gh would give the token in a variable for any host at all.
  Command asking = outside_command({"gh", "auth", "token", "--hostname", site}, git_.project());
  if (site != environment_variable("GH_HOST")) {
    for (const char* name : {"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"})
      asking.environment.erase(name);
    if (site != "github.com") {
      for (const char* name : {"GH_TOKEN", "GITHUB_TOKEN"}) asking.environment.erase(name);
    }
  }
  const Result<std::string> printed = co_await output_outside(std::move(asking));
  const std::string token(without_spaces_around(printed.value_or("")));
  if (token.empty() || visible(token) != token)
    co_return fail("{}: your gh has no login for {}. Run `gh auth login` in a terminal.",
                   sandbox::network_unavailable, site);
  co_return learnt({host, "Authorization", "token " + token, {token}});
}

Task<Result<>> Inspection::clear(Call call) {
  const Result<> cleared = co_await clear_call(session_, std::move(call));
  if (cleared) co_return cleared;
  const std::string text = format("{}: {}", sandbox::network_denied, cleared.error().message);
  report_(text);
  co_return fail("{}", text);
}

// One that is simply allowed costs no record, since an install makes thousands.
Task<Result<>> Inspection::admit_request(const sandbox::Route& route, std::string method,
                                         std::string path, bool only_reads) {
  JsonObject arguments;
  arguments.string("host", route.host.host).integer("port", route.host.port);
  arguments.string("method", method).string("path", path).boolean("reads", only_reads);
  if (route.login) arguments.string("login", "gh");
  if (route.needs_no_rule) arguments.boolean("needs_no_rule", true);
  Call call = call_from_sandbox("request", server_, std::move(arguments));
  co_await session_.gate.catch_up();
  if (session_.gate.policy()->decide(call.identity, call.arguments()).verdict == Verdict::allow)
    co_return Result<>();
  co_return co_await clear(std::move(call));
}

// What the policy hands to commands names no host, so it may serve as a login at any.
Task<Result<>> Inspection::admit_text(const sandbox::Route& route, std::string_view text,
                                      bool is_login) {
  std::vector homes{route.host.text()};
  if (is_login || !server_.empty()) homes.push_back(home_of_server(server_));
  if (!session_.gate.secrets().would_stray_in(text, homes)) return ready(Result<>());
  JsonObject arguments;
  arguments.string("host", route.host.host).integer("port", route.host.port);
  arguments.boolean("carries_secret", true);
  return clear(call_from_sandbox("request", server_, std::move(arguments)));
}

Task<Result<>> Inspection::admit_push(std::string remote, std::vector<sandbox::RefUpdate> updates) {
  constexpr std::string_view heads = "refs/heads/";
  std::vector<std::string> branches;
  std::vector<std::string> discarding;
  std::vector<std::string> commits;
  for (const sandbox::RefUpdate& update : updates) {
    branches.push_back(update.name.substr(update.name.starts_with(heads) ? heads.size() : 0));
    PushedCommits pushed{.may_discard = !update.before.empty()};
    if (branches.size() <= most_branches_looked_at) pushed = co_await git_.commits_of(update);
    if (pushed.may_discard) discarding.push_back(branches.back());
    if (update.after.empty()) pushed.lines = {"none: it deletes " + branches.back()};
    for (std::string& line : pushed.lines) {
      if (std::ranges::count(commits, line) == 0) commits.push_back(std::move(line));
    }
  }
  JsonObject arguments;
  arguments.string("remote", remote).raw("branches", json_string_array(branches));
  if (!discarding.empty()) arguments.raw("discarding", json_string_array(discarding));
  arguments.raw("commits", json_string_array(commits));
  session_.gate.follow();
  co_return co_await clear(call_from_sandbox("push", server_, std::move(arguments)));
}

std::optional<sandbox::ResolvedCredential> Inspection::credential_for(const sandbox::Route& route,
                                                                      const HttpHead& request) {
  for (sandbox::ResolvedCredential& each : credentials_of(*session_.gate.policy(), server_)) {
    if (is_at_real_url(each, route.host) &&
        request.find(each.header).value_or("").contains(each.placeholder))
      return std::move(each);
  }
  return std::nullopt;
}

// A helper may open a window, and an answer to a token has to be searched for it. So neither is
// used for what is open to all.
Task<std::optional<sandbox::ResolvedCredential>> Inspection::login_for(WebUrl url,
                                                                       bool is_repository,
                                                                       bool was_refused) {
  if (!is_repository) {
    const auto found = std::ranges::find_if(registries_, [&](const RegistryLogin& each) {
      return each.credential.host == url.host && is_within(url.path(), each.path);
    });
    // There npm keeps the account's own tokens and profile.
    const bool is_package =
        readings_of_path(url.target) && !percent_decode(url.path()).contains("/-/npm/");
    if (!was_refused || found == registries_.end() || !is_package) co_return std::nullopt;
    co_return learnt(found->credential);
  }
  if (was_refused) {
    const auto login = co_await git_.authorization_for(url);
    if (!login) {
      report_(format("{}: {} wants a login, but {}.", sandbox::network_unavailable,
                     visible(url.text()), login.error().message));
      co_return std::nullopt;
    }
    if (repositories_.size() == most_repositories) repositories_.clear();
    const auto& [value, password] = *login;
    repositories_[url.text()] =
        learnt({url.host, "Authorization", value, {value.substr(value.find(' ') + 1), password}});
  }
  const auto known = repositories_.find(url.text());
  if (known == repositories_.end()) co_return std::nullopt;
  co_return known->second;
}

Task<std::string> Inspection::gits_authorities(std::string origin) {
  return git_.authorities_for(std::move(origin));
}

}  // namespace toolgate::gate
