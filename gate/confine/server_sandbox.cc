#include "gate/confine/server_sandbox.h"

#include <algorithm>

#include "base/log.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "gate/confine/closed_paths.h"
#include "gate/egress/install_net.h"
#include "gate/egress/network_state.h"

namespace toolgate {

ServerSandbox::ServerSandbox(Planner& planner, EgressContext context, std::string server)
    : planner_(planner),
      context_(std::move(context)),
      server_(std::move(server)),
      live_(planner, context_.policy.loaded(), server_) {}

Result<Child> ServerSandbox::start(Command command) {
  auto request = planner_.request(live_.rules(), std::move(command));
  TOOLGATE_CHECK(request);
  TOOLGATE_CHECK(planner_.prepare(*request));
  TOOLGATE_CHECK(live_.make_plan(std::move(*request)));
  auto child = spawn({.command = plan().command, .plan = &plan(), .is_held = plan().has_broker()});
  TOOLGATE_CHECK(child);
  Process& process = *child->process;
  if (plan().has_broker()) {
    egress_ = std::make_unique<Egress>(
        context_, server_,
        install_hosts(*live_.rules().server(), plan().enforcement.level, live_.policy()->places()),
        process, [this](const std::string& failure) { note_network_failure(failure); });
    process.release();
  }
  live_.follow(process);
  return child;
}

bool ServerSandbox::fits(std::shared_ptr<const Policy> policy) {
  if (egress_) egress_->follow_policy();  // Even under the same one, a grant may have been revoked.
  return live_.fits(std::move(policy));
}

std::optional<std::string> ServerSandbox::obstacle(const JudgedEffect& effect) const {
  if (!live_.is_running() || effect.is_guess) return std::nullopt;
  if (effect.kind == EffectKind::net)
    return network_state(*live_.policy(), plan().enforcement, server_).refusal();
  if (!is_path(effect.kind) || !effect.target.starts_with('/') || plan().tier() == Tier::seccomp)
    return std::nullopt;
  if (effect.kind == EffectKind::read) {
    const Mount* mount = plan().mount_of(effect.target);
    if ((mount != nullptr && mount->access() != Access::none) || !path_exists(effect.target))
      return std::nullopt;
    return why_closed(plan(), live_.rules(), EffectKind::read, effect.target);
  }
  // A protected file that is new has no fence yet, but would get one.
  const bool is_guarded =
      live_.rules().stance(effect.target, disk().kind_of(effect.target)).write == Opening::guarded;
  if (plan().access_to(effect.target) == Access::write && !is_guarded) return std::nullopt;
  return why_closed(plan(), live_.rules(), EffectKind::write, effect.target);
}

std::string ServerSandbox::advice(std::string_view last_output) const {
  if (!live_.is_running()) return "";
  std::string text;
  for (const auto& [obstacle, is_denied] : likely_obstacles(plan(), live_.rules(), last_output))
    text += "\nIt may be because " + obstacle;
  for (const std::string& failure : network_failures_) text += '\n' + failure;
  return format(
      "{0}\nIt ran in a sandbox. If it needs a path, add that to servers.{1}.read.allow or "
      "write.allow (--read, --write); "
      "a variable, to servers.{1}.env (--env); a host, to servers.{1}.net.allow (--net). "
      "servers.{1}.sandbox = false (--no-sandbox) frees it.",
      text, server_);
}

void ServerSandbox::end_install() {
  if (egress_) egress_->end_install();
}

void ServerSandbox::note_network_failure(const std::string& failure) {
  constexpr std::size_t most_kept = 5;
  if (std::ranges::count(network_failures_, failure) > 0) return;
  log_line(format("{}: {}", server_, failure));
  if (network_failures_.size() == most_kept) network_failures_.erase(network_failures_.begin());
  network_failures_.push_back(failure);
}

}  // namespace toolgate
