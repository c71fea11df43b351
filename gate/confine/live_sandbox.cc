#include "gate/confine/live_sandbox.h"

#include <algorithm>

#include "base/os/files.h"

namespace toolgate::gate {
namespace {

// A server's own temporary file may have a closed name for a moment, on its way to an open one.
constexpr Duration settling_time = std::chrono::milliseconds(50);

constexpr int rest_per_walk = 8;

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

LiveSandbox::LiveSandbox(Gate& gate, Planner& planner, std::shared_ptr<Surveyor> surveyor,
                         std::string server)
    : planner_(planner),
      server_(std::move(server)),
      rules_(sandbox::shared_rules(gate.policy(), server_)),
      surveyor_(std::move(surveyor)),
      on_secret_([&gate](const std::string& value) { gate.secrets().learn(value); }) {
  surveyor_->take_events();
  listener_ = surveyor_->listen([this](const FolderEvent& event) { note(event); });
}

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
  std::ranges::for_each(planned->secrets, on_secret_);
  co_return planned;
}

void LiveSandbox::take_over(sandbox::SharedRules rules, Planned planned,
                            std::function<Result<>(sandbox::Plan&)> amend) {
  rules_ = std::move(rules);
  request_ = std::move(planned.request);
  plan_ = std::move(planned.plan);
  amend_ = std::move(amend);
  is_behind_ = is_urgent_ = true;
}

void LiveSandbox::follow(sandbox::Process& process) {
  process_ = &process;
  following_.start(follow_files());
}

void LiveSandbox::adopt(std::shared_ptr<const Policy> policy) {
  if (policy.get() == &rules_->policy()) return;
  const auto tier = planner_.tier_request(*policy);
  rules_ = sandbox::shared_rules(std::move(policy), server_);
  if (process_ == nullptr || !tier) {
    is_outdated_ = is_too_open_ = true;
    if (process_ != nullptr && on_too_open_) on_too_open_();
  } else {
    request_.tier = *tier;
    is_behind_ = is_urgent_ = has_new_rules_ = true;
  }
}

Future<> LiveSandbox::catch_up() {
  if (process_ != nullptr) surveyor_->take_events();
  if (process_ != nullptr && is_behind_ && replanning_.empty()) replanning_.start(replan());
  if (!replanning_.empty()) return (is_behind_ ? next_plan_ : this_plan_).changed();
  const Future<> now;
  now.resolve();
  return now;
}

void LiveSandbox::note(const FolderEvent& event) {
  const auto is_mount = [&] {
    return std::ranges::count(plan_.mounts, event.path, &sandbox::Mount::path) > 0;
  };
  if (event.path.empty()) {
    is_behind_ = true;
  } else if (plan_.tier() != sandbox::Tier::full) {
    // Landlock's rules are on files, and do not pass to one that takes another's name.
    if (!event.is_folder &&
        std::ranges::count(plan_.landlock, event.path, &sandbox::LandlockRule::path) > 0)
      is_outdated_ = true;
    is_behind_ = true;
  } else if (!is_urgent_) {
    const FileKind kind = event.is_folder ? FileKind::folder : FileKind::file;
    is_urgent_ = is_mount() || (!event.was_deleted &&
                                rules_->stance(event.path, kind) !=
                                    rules_->stance(parent_path(event.path), FileKind::folder));
    is_behind_ = is_behind_ || is_urgent_ || (event.is_folder && !event.was_deleted);
  }
}

Task<> LiveSandbox::replan() {
  do {
    is_behind_ = is_urgent_ = false;
    std::swap(this_plan_, next_plan_);
    // Otherwise a server would be restarted for creating the very path that it was opened for.
    request_.widened = plan_.widened;
    if (std::exchange(has_new_rules_, false)) request_.widened.clear();
    const auto start = std::chrono::steady_clock::now();
    fence(co_await surveyor_->replan(rules_, request_));
    const auto end = std::chrono::steady_clock::now();
    rests_until_ = end + (rest_per_walk * (end - start));
    this_plan_.notify();
    if (on_too_open_ && is_too_open_) on_too_open_();
  } while (is_urgent_ || (is_behind_ && next_plan_.is_awaited()));
}

// What the program has made must stay its to use: a folder that is unreadable for a moment, and a
// protected file outside the project, such as a new worktree's .git. The supervisor guards that.
bool LiveSandbox::is_needless(const sandbox::Mount& mount) const {
  using enum sandbox::Opening;
  if (!plan_.is_supervised || mount.kind != sandbox::Mount::Kind::mask ||
      plan_.access_to(mount.path) != sandbox::Access::write)
    return false;
  const auto [read, write] =
      rules_->stance(mount.path, mount.is_folder ? FileKind::folder : FileKind::file);
  return (mount.is_folder && read == open) || (read == unspoken && write == guarded);
}

// Even a sandbox that is about to be replaced gets its fences, since that may wait for a call.
void LiveSandbox::fence(Result<Planned> planned) {
  if (planned && amend_ && !amend_(planned->plan)) planned = fail("its preset no longer fits");
  if (!planned) {
    is_outdated_ = is_too_open_ = true;
    return;
  }
  sandbox::Plan& wanted = planned->plan;
  std::ranges::for_each(planned->secrets, on_secret_);
  std::erase_if(wanted.mounts, std::bind_front(&LiveSandbox::is_needless, this));
  const bool is_fenced = plan_.tier() != sandbox::Tier::full || process_->restore_fences(wanted);
  is_outdated_ = is_outdated_ || !is_fenced || !only_tightens(plan_, wanted);
  is_too_open_ = is_too_open_ || !is_fenced || opens_more(plan_, wanted);
  if (!is_outdated_) plan_ = std::move(wanted);
}

// An install makes folders for minutes, and must not share the machine with one walk after another.
Task<> LiveSandbox::follow_files() {
  while (true) {
    if (!is_behind_) co_await surveyor_->activity();
    co_await sleep_for(settling_time);
    surveyor_->take_events();
    if (is_urgent_ || std::chrono::steady_clock::now() >= rests_until_) co_await catch_up();
  }
}

}  // namespace toolgate::gate
