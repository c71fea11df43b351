#include "gate/confine/surveyor.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "gate/confine/masks.h"

namespace toolgate::gate {

Surveyor::Surveyor(Planner planner)
    : planner_(std::move(planner)),
      survey_(disk(), std::bind_front(&Surveyor::stamp_of, this),
              [this](const std::string& folder) { return stamps_.contains(folder); }) {}

template <typename Work>
auto Surveyor::in_turn(Work work) {
  return off_loop(
      Chore::files,
      [alive = shared_from_this(), changed = std::exchange(changed_, {}),
       work = std::move(work)]() mutable {
        if (changed.contains("")) alive->stamps_.clear();
        for (const std::string& folder : changed) {
          alive->stamps_.erase(folder);
          alive->survey_.forget(folder);
        }
        return work();
      },
      this);
}

std::string Surveyor::stamp_of(const std::string& folder) {
  if (const auto known = stamps_.find(folder); known != stamps_.end()) return known->second;
  const bool is_watched = events_.watch(folder) && reports_every_change(folder);
  std::string stamp = settled_folder_stamp(folder);
  if (is_watched && !stamp.empty()) stamps_.emplace(folder, stamp);
  return stamp;
}

Future<Result<Planned>> Surveyor::plan_launch(sandbox::SharedRules rules,
                                              sandbox::PlanRequest request) {
  return in_turn(
      [this, rules = std::move(rules), request = std::move(request)]() mutable -> Result<Planned> {
        TOOLGATE_CHECK(planner_.prepare(request));
        return make_plan(*rules, std::move(request));
      });
}

Future<Result<Planned>> Surveyor::replan(sandbox::SharedRules rules, sandbox::PlanRequest request) {
  return in_turn([this, rules = std::move(rules), request = std::move(request)]() mutable {
    // The program may have removed the folder in which it started.
    for (std::string& cwd = request.command.cwd; !is_folder(cwd);) cwd = parent_path(cwd);
    return make_plan(*rules, std::move(request));
  });
}

Result<Planned> Surveyor::make_plan(const sandbox::PathRules& rules, sandbox::PlanRequest request) {
  const bool is_first = !request.only_essentials && !std::exchange(has_recalled_, true);
  if (is_first) planner_.recall(rules, survey_);
  TOOLGATE_CHECK(Planner::prepare_for_inspection(rules, request));
  auto plan = sandbox::compile_plan(rules, request, survey_);
  TOOLGATE_CHECK(plan);
  if (is_first) planner_.remember(rules, survey_);
  return with_fitted_masks(rules, std::move(request), std::move(*plan));
}

Surveyor::Listener Surveyor::listen(Handler handler) {
  auto listener = std::make_shared<const Handler>(std::move(handler));
  listeners_.emplace_back(listener);
  return listener;
}

void Surveyor::take_events() {
  std::erase_if(listeners_, [](const auto& listener) { return listener.expired(); });
  events_.drain([this](const FolderEvent& event) {
    // A folder that was moved takes its watches along, so nothing is known below either name.
    const bool is_unclear = event.path.empty() || (event.is_folder && !event.was_created);
    changed_.insert(is_unclear ? "" : parent_path(event.path));
    for (const auto& listener : listeners_) (*listener.lock())(event);
  });
}

std::string new_protected_files(const sandbox::Plan& before, const std::set<std::string>& guarded) {
  std::vector<std::string> found;
  std::ranges::copy_if(guarded, std::back_inserter(found), [&](const std::string& path) {
    return !before.guarded.contains(path) && before.access_to(path) == sandbox::Access::write;
  });
  if (found.empty()) return "";
  return format(
      "these protected paths appeared while it ran with no supervisor; look at them before "
      "anything runs them: {}",
      visible(cut(join(found, ", "), 2000)));
}

}  // namespace toolgate::gate
