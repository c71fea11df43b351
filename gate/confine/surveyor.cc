#include "gate/confine/surveyor.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "gate/confine/set_aside.h"

namespace toolgate::gate {

SharedRules shared_rules(std::shared_ptr<const Policy> policy, const std::string& server) {
  const auto* rules = new sandbox::PathRules(*policy, policy->settings().server(server));
  return {rules, [policy = std::move(policy)](const sandbox::PathRules* ended) { delete ended; }};
}

Surveyor::Surveyor(Planner planner, std::shared_ptr<FolderEvents> events)
    : planner_(std::move(planner)),
      survey_(disk(), [events = std::move(events)](const std::string& folder) {
        if (events) events->watch(folder);
        return settled_folder_stamp(folder);
      }) {}

template <typename Work>
auto Surveyor::in_turn(Work work) {
  return off_loop(
      Chore::files,
      [alive = shared_from_this(), work = std::move(work)]() mutable { return work(); }, this);
}

Future<Result<Planned>> Surveyor::plan_launch(SharedRules rules, sandbox::PlanRequest request) {
  return in_turn(
      [this, rules = std::move(rules), request = std::move(request)]() mutable -> Result<Planned> {
        TOOLGATE_CHECK(planner_.prepare(request));
        const bool is_first = !request.only_essentials && !std::exchange(has_recalled_, true);
        if (is_first) planner_.recall(*rules, survey_);
        auto plan = sandbox::compile_plan(*rules, request, survey_);
        TOOLGATE_CHECK(plan);
        if (is_first) planner_.remember(*rules, survey_);
        return Planned{std::move(request), std::move(*plan), this, set_aside_.size()};
      });
}

Future<Result<sandbox::Plan>> Surveyor::replan(SharedRules rules, sandbox::PlanRequest request) {
  return in_turn([this, rules = std::move(rules), request = std::move(request)] {
    return sandbox::compile_plan(*rules, request, survey_);
  });
}

Future<std::vector<std::string>> Surveyor::clear_up_after(std::function<void()> until_gone,
                                                          SharedRules rules, Planned ended,
                                                          std::shared_ptr<SparedPaths> spared) {
  return in_turn([this, until_gone = std::move(until_gone), rules = std::move(rules),
                  ended = std::move(ended), spared = std::move(spared)]() mutable {
    until_gone();
    sandbox::Plan& plan = ended.plan;
    // What was set aside after another command took its fence along.
    for (std::size_t at = ended.set_aside_before; ended.surveyor == this && at < set_aside_.size();
         ++at) {
      plan.guarded.erase(set_aside_[at]);
      std::erase_if(plan.mounts, [&](const auto& mount) { return mount.path == set_aside_[at]; });
    }
    ended.request.gate_socket.clear();  // Its session may have ended.
    const auto guarded = find_guarded(plan, ended.request, *rules, survey_);
    std::vector<std::string> notes = set_aside_created(plan, guarded, *rules, spared->all());
    if (guarded && !notes.empty())
      std::ranges::remove_copy_if(*guarded, std::back_inserter(set_aside_), path_exists);
    return notes;
  });
}

}  // namespace toolgate::gate
