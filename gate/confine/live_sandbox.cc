#include "gate/confine/live_sandbox.h"

#include <algorithm>

#include "base/os/files.h"

namespace toolgate::gate {
namespace {

// A server's own temporary file may have a closed name for a moment, on its way to an open one.
constexpr Duration settling_time = std::chrono::milliseconds(50);

bool is_pin(const sandbox::Mount& mount) {
  return mount.is_fence && mount.kind == sandbox::Mount::Kind::writable;
}

// Whether more fences alone would turn the one sandbox into the other.
bool only_tightens(const sandbox::Plan& running, const sandbox::Plan& wanted) {
  if (running.tier() != wanted.tier() || running.limits != wanted.limits ||
      running.command != wanted.command || running.landlock != wanted.landlock ||
      running.enforcement.degraded() != wanted.enforcement.degraded()) {
    return false;
  }
  std::map<std::string_view, sandbox::Mount::Kind> kept;
  for (const sandbox::Mount& mount : wanted.mounts) kept.emplace(mount.path, mount.kind);
  return running.tier() != sandbox::Tier::full ||
         std::ranges::all_of(running.mounts, [&](const sandbox::Mount& mount) {
           const auto same = kept.find(mount.path);
           if (same != kept.end()) return same->second == mount.kind;
           return is_pin(mount) || !path_exists(mount.path);
         });
}

bool opens_more(const sandbox::Plan& running, const sandbox::Plan& wanted) {
  return running.enforcement.level < wanted.enforcement.level ||
         std::ranges::any_of(
             running.landlock,
             [&](const sandbox::LandlockRule& rule) {
               return path_exists(rule.path) &&
                      running.access_to(rule.path) > wanted.access_to(rule.path);
             });
}

}  // namespace

LiveSandbox::LiveSandbox(Planner& planner, std::shared_ptr<const Policy> policy, std::string server)
    : planner_(planner),
      server_(std::move(server)),
      rules_(shared_rules(std::move(policy), server_)),
      events_(std::make_shared<FolderEvents>(FolderEvents::Interest::names)),
      surveyor_(std::make_shared<Surveyor>(planner, events_)) {}

LiveSandbox::~LiveSandbox() {
  this_plan_.notify();
  next_plan_.notify();
}

Task<Result<Planned>> LiveSandbox::make_plan(sandbox::PlanRequest request) {
  plan_.enforcement = sandbox::assess(request.machine, request.tier);
  Result<Planned> planned = co_await surveyor_->plan_launch(rules_, std::move(request));
  if (!planned) co_return planned;
  request_ = planned->request;
  plan_ = planned->plan;
  guarded_ = plan_.guarded;
  co_return planned;
}

void LiveSandbox::follow(sandbox::Process& process) {
  process_ = &process;
  following_.start(follow_files());
}

void LiveSandbox::adopt(std::shared_ptr<const Policy> policy) {
  if (policy.get() == &rules_->policy()) return;
  const auto tier = planner_.tier_request(*policy);
  rules_ = shared_rules(std::move(policy), server_);
  if (process_ == nullptr || !tier) {
    is_outdated_ = is_too_open_ = has_news_ = true;
  } else {
    request_.tier = *tier;
    is_behind_ = has_new_rules_ = true;
  }
}

Future<> LiveSandbox::catch_up() {
  if (process_ != nullptr) events_->drain([this](const FolderEvent& event) { note(event); });
  if ((is_behind_ || has_news_) && replanning_.empty()) replanning_.start(replan());
  if (!replanning_.empty()) return (is_behind_ ? next_plan_ : this_plan_).changed();
  const Future<> now;
  now.resolve();
  return now;
}

void LiveSandbox::note(const FolderEvent& event) {
  if (event.path.empty() || event.is_folder) {
    is_behind_ = has_news_ = true;
    return;
  }
  const sandbox::Stance stance = rules_->stance(event.path, FileKind::file);
  if (stance.write == sandbox::Opening::guarded) has_news_ = true;
  if (plan_.tier() != sandbox::Tier::full) {
    // Landlock's rules are on files, and do not pass to one that takes another's name.
    if (std::ranges::count(plan_.landlock, event.path, &sandbox::LandlockRule::path) > 0)
      is_outdated_ = true;
    is_behind_ = true;
  } else if (stance != rules_->stance(parent_path(event.path), FileKind::folder) ||
             std::ranges::count(plan_.mounts, event.path, &sandbox::Mount::path) > 0) {
    is_behind_ = true;
  }
}

Task<> LiveSandbox::replan() {
  do {
    if (std::exchange(is_behind_, false)) {
      std::swap(this_plan_, next_plan_);
      // Otherwise a server would be restarted for creating the very path that it was opened for.
      request_.widened = plan_.widened;
      if (std::exchange(has_new_rules_, false)) request_.widened.clear();
      fence(co_await surveyor_->replan(rules_, request_));
      this_plan_.notify();
    }
    if (on_change_ && (has_news_ || is_too_open_)) on_change_();
    if (!is_behind_) has_news_ = false;
  } while (is_behind_);
}

// Even a sandbox that is about to be replaced gets its fences, since that may wait for a call.
void LiveSandbox::fence(Result<sandbox::Plan> wanted) {
  if (wanted) guarded_ = wanted->guarded;
  const bool is_fenced =
      wanted && (plan_.tier() != sandbox::Tier::full || process_->restore_fences(*wanted));
  is_outdated_ = is_outdated_ || !is_fenced || !only_tightens(plan_, *wanted);
  is_too_open_ = is_too_open_ || !is_fenced || opens_more(plan_, *wanted);
  if (!is_outdated_) plan_ = std::move(*wanted);
}

Task<> LiveSandbox::follow_files() {
  while (true) {
    co_await events_->activity();
    co_await sleep_for(settling_time);
    co_await catch_up();
  }
}

}  // namespace toolgate::gate
