#include "gate/sandbox/server_sandbox.h"

#include <algorithm>

#include "base/files.h"
#include "gate/policy/disk.h"
#include "gate/sandbox/closed_paths.h"
#include "gate/sandbox/stamps.h"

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

ServerSandbox::ServerSandbox(Planner& planner, std::shared_ptr<const Policy> policy,
                             std::string server)
    : planner_(planner),
      server_(std::move(server)),
      survey_(disk(), [this](const std::string& folder) {
        events_.watch(folder);
        return settled_folder_stamp(folder);
      }) {
  adopt(std::move(policy));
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
  auto child = spawn({.command = plan_.command, .plan = &plan_});
  TOOLGATE_CHECK(child);
  planner_.remember(*rules_, survey_);
  process_ = child->process.get();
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
  if (policy == policy_) return true;
  adopt(std::move(policy));
  const auto tier = planner_.tier_request(*policy_);
  if (process_ == nullptr || !tier) return false;
  request_.tier = *tier;
  request_.widened.clear();
  replan();
  return !is_outdated_;
}

std::optional<std::string> ServerSandbox::obstacle(const JudgedEffect& effect) const {
  if (process_ == nullptr || effect.is_guess) return std::nullopt;
  if (effect.kind == EffectKind::net) {
    if (effect.verdict != Verdict::ask ||
        plan_.enforcement[Capability::net_off].status == Status::degraded)
      return std::nullopt;
    return format(
        "a sandbox has no network. To let the server reach hosts, set servers.{}.sandbox = false, "
        "or pass --no-sandbox.",
        server_);
  }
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
  return format(
      "{0}\nIt ran in a sandbox. If it needs a path, add that to servers.{1}.read.allow or "
      "write.allow (--read, --write); "
      "a variable, to servers.{1}.env (--env); the network, set servers.{1}.sandbox = false "
      "(--no-sandbox).",
      text, server_);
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
