// Makes the plans that take a walk over the project, and remembers the folders that it walked. Its
// functions block, and take turns, so they are for `Chore::files`.
#pragma once

#include <mutex>

#include "base/os/folder_events.h"
#include "gate/confine/planner.h"

namespace toolgate::gate {

// It keeps its policy alive.
using SharedRules = std::shared_ptr<const sandbox::PathRules>;
SharedRules shared_rules(std::shared_ptr<const Policy> policy, const std::string& server = "");

struct Planned {
  sandbox::PlanRequest request;
  sandbox::Plan plan;
};

class Surveyor {
 public:
  // `events` gets to watch each folder that is walked.
  explicit Surveyor(const Planner& planner, std::shared_ptr<FolderEvents> events = nullptr);

  // For a plan that will run, as `Planner::prepare` has it.
  Result<Planned> plan_launch(const SharedRules& rules, sandbox::PlanRequest request);
  Result<sandbox::Plan> replan(const SharedRules& rules, const sandbox::PlanRequest& request);
  Result<std::set<std::string>> guarded_after(const SharedRules& rules, const Planned& ended);

 private:
  Planner planner_;
  std::mutex turn_;
  sandbox::Survey survey_;
  bool has_recalled_ = false;
};

}  // namespace toolgate::gate
