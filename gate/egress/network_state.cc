#include "gate/egress/network_state.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/json.h"
#include "base/named.h"
#include "base/net/sockets.h"
#include "base/os/files.h"
#include "sandbox/broker/admission.h"
#include "sandbox/plan.h"

namespace toolgate::gate {
namespace {

// No rule but a bare `*` matches a name under the reserved top-level domain "invalid".
Verdict verdict_on_any_host(const Policy& policy, const std::string& server) {
  const std::string arguments = JsonObject()
                                    .string("server", server)
                                    .string("host", "any.invalid")
                                    .integer("port", 443)
                                    .take();
  return policy.decide(Identity(Source::host, "", "connect"), Json::trusted(arguments)).verdict;
}

}  // namespace

std::string NetworkState::json() const {
  JsonObject locked;
  locked.string("state", lock ? "locked" : "none");
  if (lock) locked.string("source", lock->source).string("reason", lock->reason);
  return JsonObject()
      .raw("wanted", wanted ? json_quote(name_of(*wanted)) : "null")
      .string("effective", name_of(effective))
      .raw("runtime_lock", locked.take())
      .raw("control", JsonObject().string("mode", is_editable ? "editable" : "read-only").take())
      .take();
}

std::string NetworkState::text() const {
  static constexpr Names<Verdict, 3> fates{"is allowed", "asks first", "is denied"};
  if (!lock && (!wanted || wanted == effective))
    return format("A host that no rule names {}", fates[effective]);
  const std::string policy =
      wanted ? format(" By the policy, one that no rule names {}", fates[*wanted]) : "";
  if (!lock) return "No host can be reached, since the level is lockdown." + policy;
  if (effective == Verdict::allow)
    return format("Every host can be reached, since {}{}{}", lock->reason, wanted ? "." : "",
                  policy);
  return format("No host can be reached ({}), since {}{}{}", sandbox::network_locked, lock->reason,
                wanted ? "." : "", policy);
}

std::optional<std::string> NetworkState::refusal() const {
  if (is_editable || effective != Verdict::deny) return std::nullopt;
  if (lock)
    return format("{}: no host can be reached, whatever the policy says: {}.",
                  sandbox::network_locked, lock->reason);
  return format("{}: the level lockdown has no network.", sandbox::network_denied);
}

std::optional<RuntimeLock> outer_lock() {
  const auto locked = [](std::string reason) {
    return RuntimeLock{"outer-sandbox", std::move(reason)};
  };
  if (path_exists(std::string(sandbox::git_excludes_path)))
    return locked("the gate runs inside another toolgate's sandbox, which decides on the network");
  if (!environment_variable("CODEX_SANDBOX_NETWORK_DISABLED").empty())
    return locked("the gate runs inside Codex's sandbox, with the network off");
  if (!new_socket(AF_INET, Protocol::tcp) && (errno == EACCES || errno == EPERM))
    return locked("the gate runs inside a sandbox that refuses IP sockets");
  return std::nullopt;
}

NetworkState network_state(const Policy& policy, const sandbox::Enforcement& enforcement,
                           const std::string& server) {
  NetworkState state{.lock = outer_lock()};
  const Verdict by_policy = verdict_on_any_host(policy, server);
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind == EffectKind::net && rule.holds_for(server)) state.wanted = by_policy;
  }
  if (!state.lock && enforcement.tier != sandbox::Tier::full && !enforcement.has_broker()) {
    const bool is_open = enforcement[Capability::net_off].status == sandbox::Status::degraded;
    if (is_open) state.effective = Verdict::allow;
    state.lock = {"tier", format("the {} tier has no broker here, so the network is {}",
                                 sandbox::tier_names[enforcement.tier],
                                 is_open ? "the host's, since net.off was given up"
                                         : "off unless net.off is given up")};
  }
  state.is_editable = !state.lock && enforcement.level != Level::lockdown;
  if (state.is_editable) state.effective = by_policy;
  return state;
}

}  // namespace toolgate::gate
