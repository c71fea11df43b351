#include "gate/sandbox/server_sandbox.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/stamps.h"
#include "gate/network/install_net.h"
#include "gate/network/network_state.h"
#include "gate/policy/disk.h"
#include "gate/sandbox/closed_paths.h"

namespace toolgate {
namespace {

// A server's own temporary file may have a closed name for a moment, on its way to an open one.
constexpr Duration settling_time = std::chrono::milliseconds(50);

bool is_pin(const Mount& mount) {
  return mount.is_fence && mount.kind == Mount::Kind::writable;
}

// Whether more fences alone would turn the one sandbox into the other.
bool only_tightens(const Plan& running, const Plan& wanted) {
  if (running.tier() != wanted.tier() || running.limits != wanted.limits ||
      running.command != wanted.command || running.grants != wanted.grants ||
      running.enforcement.degraded() != wanted.enforcement.degraded()) {
    return false;
  }
  std::map<std::string_view, Mount::Kind> kept;
  for (const Mount& mount : wanted.mounts) kept.emplace(mount.path, mount.kind);
  return running.tier() != Tier::full ||
         std::ranges::all_of(running.mounts, [&](const Mount& mount) {
           const auto same = kept.find(mount.path);
           if (same != kept.end()) return same->second == mount.kind;
           return is_pin(mount) || !path_exists(mount.path);
         });
}

}  // namespace

ServerSandbox::ServerSandbox(Planner& planner, EgressContext context, std::string server)
    : planner_(planner),
      context_(std::move(context)),
      server_(std::move(server)),
      survey_(disk(), [this](const std::string& folder) {
        events_.watch(folder);
        return settled_folder_stamp(folder);
      }) {
  adopt(context_.policy.loaded());
}

Result<Child> ServerSandbox::start(Command command) {
  auto request = planner_.request(*rules_, std::move(command));
  TOOLGATE_CHECK(request);
  request_ = std::move(*request);
  TOOLGATE_CHECK(planner_.prepare(request_));
  planner_.recall(*rules_, survey_);
  auto plan = compile_plan(*rules_, request_, survey_);
  TOOLGATE_CHECK(plan);
  plan_ = std::move(*plan);
  auto child = spawn({.command = plan_.command, .plan = &plan_, .is_held = plan_.has_broker()});
  TOOLGATE_CHECK(child);
  planner_.remember(*rules_, survey_);
  process_ = child->process.get();
  if (plan_.has_broker()) {
    egress_ = std::make_unique<Egress>(
        context_, server_,
        install_hosts(*rules_->server(), plan_.enforcement.level, policy_->places()), *process_,
        [this](const std::string& failure) { note_network_failure(failure); });
    process_->release();
  }
  tasks_.start(follow_files());
  return child;
}

bool ServerSandbox::is_current() {
  if (process_ == nullptr) return true;
  bool has_changed = false;
  events_.drain([&](const FolderEvent& event) { has_changed = matters(event) || has_changed; });
  // Otherwise the server would be restarted for creating the very path that it was opened for.
  request_.widened = plan_.widened;
  if (has_changed) replan();
  return !is_outdated_;
}

bool ServerSandbox::fits(std::shared_ptr<const Policy> policy) {
  if (policy == policy_) {
    if (egress_) egress_->follow_policy();  // A grant may have been revoked.
    return true;
  }
  adopt(std::move(policy));
  const auto tier = planner_.tier_request(*policy_);
  if (process_ == nullptr || !tier) return false;
  if (egress_) egress_->follow_policy();
  request_.tier = *tier;
  request_.widened.clear();
  replan();
  return !is_outdated_;
}

std::optional<std::string> ServerSandbox::obstacle(const JudgedEffect& effect) const {
  if (process_ == nullptr || effect.is_guess) return std::nullopt;
  if (effect.kind == EffectKind::net)
    return network_state(*policy_, plan_.enforcement, server_).refusal();
  if (!is_path(effect.kind) || !effect.target.starts_with('/') || plan_.tier() == Tier::seccomp)
    return std::nullopt;
  if (effect.kind == EffectKind::read) {
    const Mount* mount = plan_.mount_of(effect.target);
    if ((mount != nullptr && mount->access() != Access::none) || !path_exists(effect.target))
      return std::nullopt;
    return why_closed(plan_, *rules_, EffectKind::read, effect.target);
  }
  // A protected file that is new has no fence yet, but would get one.
  const bool is_guarded =
      rules_->stance(effect.target, disk().kind_of(effect.target)).write == Opening::guarded;
  if (plan_.access_to(effect.target) == Access::write && !is_guarded) return std::nullopt;
  return why_closed(plan_, *rules_, EffectKind::write, effect.target);
}

std::string ServerSandbox::advice(std::string_view last_output) const {
  if (process_ == nullptr) return "";
  std::string text;
  for (const std::string& obstacle : likely_obstacles(plan_, *rules_, last_output))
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

void ServerSandbox::adopt(std::shared_ptr<const Policy> policy) {
  rules_ = std::make_unique<PathRules>(*policy, policy->settings().server(server_));
  policy_ = std::move(policy);
}

bool ServerSandbox::matters(const FolderEvent& event) {
  if (event.path.empty() || event.is_folder) return true;
  if (plan_.tier() != Tier::full) {
    // Landlock's rules are on files, and do not pass to one that takes another's name.
    is_outdated_ =
        is_outdated_ || std::ranges::count(plan_.grants, event.path, &PathGrant::path) > 0;
    return true;
  }
  return rules_->stance(event.path, FileKind::file) !=
             rules_->stance(parent_path(event.path), FileKind::folder) ||
         std::ranges::count(plan_.mounts, event.path, &Mount::path) > 0;
}

// Even a sandbox that is about to be replaced gets its fences, since that may wait for a call.
void ServerSandbox::replan() {
  auto wanted = compile_plan(*rules_, request_, survey_);
  const bool is_fenced =
      wanted && (plan_.tier() != Tier::full || process_->restore_fences(*wanted));
  is_outdated_ = is_outdated_ || !is_fenced || !only_tightens(plan_, *wanted);
  if (!is_outdated_) plan_ = std::move(*wanted);
}

Task<> ServerSandbox::follow_files() {
  while (true) {
    co_await events_.activity();
    co_await sleep_for(settling_time);
    is_current();
  }
}

}  // namespace toolgate
