// Does off the loop, one at a time, all that takes a walk over the project. It remembers the
// folders that it walked, and watches them.
#pragma once

#include "base/os/folder_events.h"
#include "gate/confine/planner.h"

namespace toolgate::gate {

struct Planned {
  sandbox::PlanRequest request;
  sandbox::Plan plan;
  std::vector<std::string> secrets;  // Of the dotenv files that it closes.
};

class Surveyor : public std::enable_shared_from_this<Surveyor> {
 public:
  explicit Surveyor(Planner planner);

  // For a plan that will run, as `Planner::prepare` has it.
  Future<Result<Planned>> plan_launch(sandbox::SharedRules rules, sandbox::PlanRequest request);
  Future<Result<Planned>> replan(sandbox::SharedRules rules, sandbox::PlanRequest request);

  // The handler gets each event for as long as the result exists.
  using Handler = std::function<void(const FolderEvent&)>;
  using Listener = std::shared_ptr<const Handler>;
  [[nodiscard]] Listener listen(Handler handler);
  // Gives the listeners what has happened. Never waits.
  void take_events();
  Task<> activity() { return events_.activity(); }

 private:
  Result<Planned> make_plan(const sandbox::PathRules& rules, sandbox::PlanRequest request);
  template <typename Work>
  auto in_turn(Work work);
  std::string stamp_of(const std::string& folder);

  Planner planner_;
  FolderEvents events_{FolderEvents::Interest::names};
  std::vector<Listener::weak_type> listeners_;
  std::set<std::string> changed_;  // Folders, since the last chore. An empty name stands for all.
  std::unordered_map<std::string, std::string> stamps_;  // Of those whose every change is reported.
  sandbox::Survey survey_;
  bool has_recalled_ = false;
};

// What to tell of a command that has ended, where no supervisor could keep it from making protected
// files. Empty if there are none.
std::string new_protected_files(const sandbox::Plan& before, const std::set<std::string>& guarded);

}  // namespace toolgate::gate
