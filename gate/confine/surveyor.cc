#include "gate/confine/surveyor.h"

#include "base/os/disk.h"
#include "base/os/stamps.h"
#include "gate/confine/set_aside.h"

namespace toolgate::gate {

SharedRules shared_rules(std::shared_ptr<const Policy> policy, const std::string& server) {
  const auto* rules = new sandbox::PathRules(*policy, policy->settings().server(server));
  return {rules, [policy = std::move(policy)](const sandbox::PathRules* ended) { delete ended; }};
}

Surveyor::Surveyor(const Planner& planner, std::shared_ptr<FolderEvents> events)
    : planner_(planner), survey_(disk(), [events = std::move(events)](const std::string& folder) {
        if (events) events->watch(folder);
        return settled_folder_stamp(folder);
      }) {}

Result<Planned> Surveyor::plan_launch(const SharedRules& rules, sandbox::PlanRequest request) {
  const std::scoped_lock lock(turn_);
  TOOLGATE_CHECK(planner_.prepare(request));
  const bool is_first = !request.only_essentials && !std::exchange(has_recalled_, true);
  if (is_first) planner_.recall(*rules, survey_);
  auto plan = sandbox::compile_plan(*rules, request, survey_);
  TOOLGATE_CHECK(plan);
  if (is_first) planner_.remember(*rules, survey_);
  return Planned{std::move(request), std::move(*plan)};
}

Result<sandbox::Plan> Surveyor::replan(const SharedRules& rules,
                                       const sandbox::PlanRequest& request) {
  const std::scoped_lock lock(turn_);
  return sandbox::compile_plan(*rules, request, survey_);
}

Result<std::set<std::string>> Surveyor::guarded_after(const SharedRules& rules,
                                                      const Planned& ended) {
  const std::scoped_lock lock(turn_);
  return find_guarded(ended.plan, ended.request, *rules, survey_);
}

}  // namespace toolgate::gate
