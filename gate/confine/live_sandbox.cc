#include "gate/confine/live_sandbox.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"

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

bool opens_more(const Plan& running, const Plan& wanted) {
  return running.enforcement.level < wanted.enforcement.level ||
         std::ranges::any_of(
             running.grants,
             [&](const PathGrant& grant) {
               return path_exists(grant.path) &&
                      running.access_to(grant.path) > wanted.access_to(grant.path);
             });
}

}  // namespace

LiveSandbox::LiveSandbox(Planner& planner, std::shared_ptr<const Policy> policy, std::string server)
    : planner_(planner),
      server_(std::move(server)),
      survey_(disk(), [this](const std::string& folder) {
        events_.watch(folder);
        return settled_folder_stamp(folder);
      }) {
  adopt(std::move(policy));
}

Result<> LiveSandbox::make_plan(PlanRequest request) {
  request_ = std::move(request);
  planner_.recall(*rules_, survey_);
  auto plan = compile_plan(*rules_, request_, survey_);
  TOOLGATE_CHECK(plan);
  plan_ = std::move(*plan);
  guarded_ = plan_.guarded;
  return {};
}

void LiveSandbox::follow(Process& process) {
  planner_.remember(*rules_, survey_);
  process_ = &process;
  tasks_.start(follow_files());
}

bool LiveSandbox::is_current() {
  if (process_ == nullptr) return true;
  bool has_changed = false;
  bool touches_guarded = false;
  events_.drain([&](const FolderEvent& event) {
    has_changed = matters(event) || has_changed;
    touches_guarded =
        touches_guarded || (on_guarded_change_ &&
                            (event.path.empty() || event.is_folder ||
                             rules_->stance(event.path, FileKind::file).write == Opening::guarded));
  });
  // Otherwise the server would be restarted for creating the very path that it was opened for.
  request_.widened = plan_.widened;
  if (has_changed) replan();
  if (touches_guarded) on_guarded_change_();
  return !is_outdated_;
}

bool LiveSandbox::fits(std::shared_ptr<const Policy> policy) {
  if (policy == policy_) return true;
  adopt(std::move(policy));
  const auto tier = planner_.tier_request(*policy_);
  if (process_ == nullptr || !tier) {
    is_outdated_ = is_too_open_ = true;
    return false;
  }
  request_.tier = *tier;
  request_.widened.clear();
  replan();
  return !is_outdated_;
}

void LiveSandbox::adopt(std::shared_ptr<const Policy> policy) {
  rules_ = std::make_unique<PathRules>(*policy, policy->settings().server(server_));
  policy_ = std::move(policy);
}

bool LiveSandbox::matters(const FolderEvent& event) {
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
void LiveSandbox::replan() {
  auto wanted = compile_plan(*rules_, request_, survey_);
  if (wanted) guarded_ = wanted->guarded;
  const bool is_fenced =
      wanted && (plan_.tier() != Tier::full || process_->restore_fences(*wanted));
  is_outdated_ = is_outdated_ || !is_fenced || !only_tightens(plan_, *wanted);
  is_too_open_ = is_too_open_ || !is_fenced || opens_more(plan_, *wanted);
  if (!is_outdated_) plan_ = std::move(*wanted);
}

Task<> LiveSandbox::follow_files() {
  while (true) {
    co_await events_.activity();
    co_await sleep_for(settling_time);
    is_current();
  }
}

}  // namespace toolgate
