#include "gate/egress/egress.h"

#include <algorithm>

#include "base/log.h"
#include "base/net/address.h"
#include "base/net/resolver.h"
#include "gate/egress/clearing.h"
#include "gate/egress/listeners.h"
#include "gate/egress/network_state.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::gate {

Egress::Egress(Session& session, std::string server, std::vector<std::string> install_hosts,
               sandbox::Process* process, Report report)
    : session_(session),
      server_(std::move(server)),
      install_hosts_(std::move(install_hosts)),
      report_(std::move(report)),
      broker_(process, *this, listeners_for(*session_.gate.policy(), server_, install_hosts_)) {
  if (!server_.empty()) return;
  const auto& listed = session_.gate.policy()->settings().sandbox.publish;
  for (const std::uint16_t port : listed.value_or(std::set<std::uint16_t>())) {
    if (const auto published = broker_.publish(port); !published)
      log_line("sandbox.publish: " + published.error().message);
  }
}

void Egress::follow_policy() {
  revoke_if([this](const Pass& pass) {
    const sandbox::Route& route = pass.route;
    return judge(route.host, pass.route.needs_no_rule).verdict == Verdict::deny ||
           (pass.outcome && !route.is_inspected && is_to_be_inspected(pass)) ||
           (!pass.route.needs_no_rule &&
            std::ranges::any_of(route.addresses, [&](const std::string& address) {
              return rules_out({address, route.host.port});
            }));
  });
  if (session_.gate.policy()->settings().sandbox.publish) ports_.withdraw_all();
  change_listeners();
}

void Egress::listen_for(std::vector<std::string> hosts) {
  call_hosts_ = std::move(hosts);
  change_listeners();
}

void Egress::change_listeners() {
  std::vector<std::string> hosts = install_hosts_;
  hosts.insert(hosts.end(), call_hosts_.begin(), call_hosts_.end());
  broker_.change_listeners(listeners_for(*session_.gate.policy(), server_, hosts));
}

void Egress::end_install() {
  if (install_hosts_.empty()) return;
  install_hosts_.clear();
  revoke_if([](const Pass& pass) { return pass.route.needs_no_rule; });
  change_listeners();
}

Task<Result<sandbox::RoutePtr>> Egress::admit_as(Endpoint host, std::string login) {
  session_.gate.follow();
  co_await session_.gate.catch_up();
  std::shared_ptr<Pass> pass = joinable_[login + ' ' + host.text()].lock();
  if (!pass || (pass->outcome && !*pass->outcome)) {
    std::erase_if(joinable_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(passes_, [](const auto& earlier) { return earlier.expired(); });
    pass = std::make_shared<Pass>();
    pass->route.host = host;
    pass->route.inspector = &inspection_;
    pass->route.needs_no_rule = login.empty() && is_install_host(host);
    pass->login = login;
    joinable_[login + ' ' + host.text()] = passes_.emplace_back(pass);
    pass->deciding.start(decide(*pass));
  }
  while (!pass->outcome) co_await pass->decided.changed();
  if (!*pass->outcome) co_return std::unexpected(pass->outcome->error());
  if (pass->route.is_revoked)
    co_return fail("{}: toolgate no longer allows {}.", sandbox::network_denied, host.text());
  co_return sandbox::RoutePtr(pass, &pass->route);
}

bool Egress::is_denied(const Endpoint& host) {
  session_.gate.follow();
  session_.gate.take_changes();
  return judge(host, is_install_host(host)).verdict == Verdict::deny;
}

Task<std::vector<std::string>> Egress::resolve(std::string name) {
  return resolve_name(std::move(name));
}

Task<> Egress::decide(Pass& pass) {
  Result<> outcome = co_await find_route(pass);
  if (outcome && !pass.login.empty()) {
    auto login = co_await inspection_.ghs_login(pass.route.host);
    if (login) pass.route.login = std::move(*login);
    if (!login) outcome = std::unexpected(login.error());
  }
  pass.route.is_inspected = is_to_be_inspected(pass);
  if (!outcome) report_(outcome.error().message);
  pass.outcome = std::move(outcome);
  pass.decided.notify();
}

bool Egress::is_to_be_inspected(const Pass& pass) const {
  const sandbox::Route& route = pass.route;
  return route.login || inspection_.adds_to(route.host) ||
         judge(route.host, route.needs_no_rule).effects.front().is_inspected;
}

Task<Result<>> Egress::find_route(Pass& pass) {
  sandbox::Route& route = pass.route;
  if (const auto lock = outer_lock())
    co_return fail("{}", NetworkState{.lock = lock}.refusal().value());
  JsonObject with_login;
  if (!pass.login.empty()) with_login.string("login", pass.login);
  Call by_name = call_for(route.host, route.needs_no_rule, std::move(with_login));
  if (Result<> allowed = co_await put_to_pipeline(std::move(by_name)); !allowed) co_return allowed;
  const std::vector<std::string> found = co_await resolve_name(route.host.host);
  // The user's own registry may well be on their own network, and a literal has been judged as one.
  const bool is_judged = pass.route.needs_no_rule || is_address(route.host.host) ||
                         locality_of(route.host.host) == Locality::loopback;
  for (const std::string& host : found) {
    const Endpoint address{host, route.host.port};
    const bool is_free = locality_of(host) == Locality::is_public
                             ? !rules_out(address)
                             : judge(address).verdict == Verdict::allow;
    if (is_judged ? !is_denied_by_name(address) : is_free) route.addresses.push_back(host);
  }
  if (!route.addresses.empty() || found.empty()) co_return Result<>();

  // The address is an effect of its own, which a rule or an approval has to name.
  const auto open = std::ranges::find_if(
      found, [&](const std::string& host) { return !rules_out({host, route.host.port}); });
  const Endpoint address{open == found.end() ? found.front() : *open, route.host.port};
  Call by_address = call_for(address, false, JsonObject().string("for", route.host.host));
  const Result<> named = co_await put_to_pipeline(std::move(by_address));
  if (named) route.addresses.push_back(address.host);
  co_return named;
}

Task<Result<>> Egress::put_to_pipeline(Call call) const {
  const auto behalf = call.arguments()["for"].string();
  const Result<> cleared = co_await clear_call(session_, std::move(call));
  if (cleared) co_return cleared;
  co_return fail("{}: {}{}", sandbox::network_denied,
                 behalf ? format("{} leads to an address that has to be named too. ", *behalf) : "",
                 cleared.error().message);
}

Call Egress::call_for(const Endpoint& host, bool is_for_install, JsonObject more) const {
  more.string("host", host.host).integer("port", host.port);
  const char* const needs_no_rule = server_.empty() ? "model" : "install";
  return call_from_sandbox(is_for_install ? needs_no_rule : "connect", server_, std::move(more));
}

Decision Egress::judge(const Endpoint& host, bool is_for_install) const {
  const Call call = call_for(host, is_for_install);
  return session_.gate.policy()->decide(call.identity, call.arguments());
}

bool Egress::is_install_host(const Endpoint& host) const {
  return std::ranges::any_of(
      install_hosts_, [&](const std::string& pattern) { return allows_host(pattern, host); });
}

bool Egress::is_denied_by_name(const Endpoint& address) const {
  const Decision decision = judge(address);
  return decision.verdict == Verdict::deny && decision.deciding().names_host;
}

// For an address that a name led to. A public one is only denied by a rule that spells it out.
bool Egress::rules_out(const Endpoint& address) const {
  return locality_of(address.host) == Locality::is_public ? is_denied_by_name(address)
                                                          : judge(address).verdict == Verdict::deny;
}

void Egress::revoke_if(const std::function<bool(const Pass&)>& is_due) {
  std::erase_if(joinable_, [](const auto& entry) {
    const auto pass = entry.second.lock();
    return !pass || pass->outcome;
  });
  for (const auto& held : passes_) {
    const std::shared_ptr<Pass> pass = held.lock();
    if (!pass || pass->route.is_revoked || !is_due(*pass)) continue;
    pass->route.is_revoked = true;
    pass->route.revocation.notify();
    if (!pass->route.needs_no_rule && pass->outcome) {
      report_(format(
          "{}: toolgate closed the connections to {}, which the policy now denies or narrows.",
          sandbox::network_denied, pass->route.host.text()));
    }
  }
}

}  // namespace toolgate::gate
