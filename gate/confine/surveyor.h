// Does off the loop, one at a time, all that takes a walk over the project, and remembers the
// folders that it walked.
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
  const void* surveyor = nullptr;
  std::size_t set_aside_before = 0;  // How many paths that one had set aside by then.
};

// The protected files that calls were approved to write while a command ran.
class SparedPaths {
 public:
  void add(std::string path) {
    const std::scoped_lock lock(mutex_);
    paths_.push_back(std::move(path));
  }
  std::vector<std::string> all() const {
    const std::scoped_lock lock(mutex_);
    return paths_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> paths_;
};

class Surveyor : public std::enable_shared_from_this<Surveyor> {
 public:
  // `events` gets to watch each folder that is walked.
  explicit Surveyor(Planner planner, std::shared_ptr<FolderEvents> events = nullptr);

  // For a plan that will run, as `Planner::prepare` has it.
  Future<Result<Planned>> plan_launch(SharedRules rules, sandbox::PlanRequest request);
  Future<Result<sandbox::Plan>> replan(SharedRules rules, sandbox::PlanRequest request);
  // Once a command has gone, sets aside the protected files that it created, with a note for each.
  Future<std::vector<std::string>> clear_up_after(std::function<void()> until_gone,
                                                  SharedRules rules, Planned ended,
                                                  std::shared_ptr<SparedPaths> spared);

 private:
  template <typename Work>
  auto in_turn(Work work);

  Planner planner_;
  sandbox::Survey survey_;
  bool has_recalled_ = false;
  std::vector<std::string> set_aside_;
};

}  // namespace toolgate::gate
