#include "gate/egress/egress.h"

#include <algorithm>

#include "base/log.h"
#include "base/net/address.h"
#include "base/net/resolver.h"
#include "gate/egress/listeners.h"
#include "gate/egress/network_state.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::gate {

Egress::Egress(Session& session, std::string server, std::vector<std::string> install_hosts,
               sandbox::Process& process, Report report)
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
    return judge(route.host, pass.is_for_install).verdict == Verdict::deny ||
           (!pass.is_for_install &&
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
  revoke_if([](const Pass& pass) { return pass.is_for_install; });
  change_listeners();
}

Task<Result<sandbox::RoutePtr>> Egress::admit(Endpoint host) {
  session_.gate.follow();
  co_await session_.gate.catch_up();
  std::shared_ptr<Pass> pass = joinable_[host.text()].lock();
  if (!pass || (pass->outcome && !*pass->outcome)) {
    std::erase_if(joinable_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(passes_, [](const auto& earlier) { return earlier.expired(); });
    pass = std::make_shared<Pass>();
    pass->route.host = host;
    pass->is_for_install = is_install_host(host);
    joinable_[host.text()] = passes_.emplace_back(pass);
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
  pass.outcome = co_await find_route(pass);
  if (!*pass.outcome) report_(pass.outcome->error().message);
  pass.decided.notify();
}

Task<Result<>> Egress::find_route(Pass& pass) {
  sandbox::Route& route = pass.route;
  if (const auto lock = outer_lock())
    co_return fail("{}", NetworkState{.lock = lock}.refusal().value());
  if (Result<> allowed = co_await put_to_pipeline(call_for(route.host, pass.is_for_install));
      !allowed)
    co_return allowed;
  const std::vector<std::string> found = co_await resolve_name(route.host.host);
  // The user's own registry may well be on their own network, and a literal has been judged as one.
  const bool is_judged = pass.is_for_install || is_address(route.host.host) ||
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
  const Result<> named = co_await put_to_pipeline(call_for(address, false, route.host.host));
  if (named) route.addresses.push_back(address.host);
  co_return named;
}

Task<Result<>> Egress::put_to_pipeline(Call call) const {
  const std::string wanted = call.arguments_text;
  const auto behalf = call.arguments()["for"].string();
  const Tool opening{[&](const Permit& permit) {
    // The program believes that it speaks to the host that it named.
    const bool is_same =
        canonical_json(permit.call().arguments()) == canonical_json(Json::trusted(wanted));
    return ready<rpc::Reply>(is_same ? rpc::Reply("{}")
                                     : rpc::delivery_error("a hook cannot rewrite a connection"));
  }};
  const Outcome outcome = co_await run_call(session_, call, opening);
  if (outcome && *outcome) co_return Result<>();
  co_return fail("{}: {}{}", sandbox::network_denied,
                 behalf ? format("{} leads to an address that has to be named too. ", *behalf) : "",
                 outcome ? outcome->error().message() : outcome.error().text);
}

Call Egress::call_for(const Endpoint& host, bool is_for_install,
                      const std::string& on_behalf_of) const {
  JsonObject arguments;
  if (!server_.empty()) arguments.string("server", server_);
  arguments.string("host", host.host).integer("port", host.port);
  if (!on_behalf_of.empty()) arguments.string("for", on_behalf_of);
  const char* const needs_no_rule = server_.empty() ? "model" : "install";
  return {.identity = Identity(Source::host, "", is_for_install ? needs_no_rule : "connect"),
          .arguments_text = arguments.take(),
          .server = server_,
          .origin = FromSandbox()};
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
    if (!pass->is_for_install && pass->outcome) {
      report_(format("{}: toolgate closed the connections to {}, which the policy now denies.",
                     sandbox::network_denied, pass->route.host.text()));
    }
  }
}

}  // namespace toolgate::gate
