// Keeps the fences of a running sandbox true to the policy while files come and go.
#pragma once

#include "gate/confine/surveyor.h"
#include "gate/gate.h"
#include "sandbox/process.h"

namespace toolgate::gate {

class LiveSandbox {
 public:
  // `server` is empty for a command.
  LiveSandbox(Gate& gate, Planner& planner, std::shared_ptr<Surveyor> surveyor, std::string server);
  ~LiveSandbox();

  Task<Result<Planned>> make_plan(sandbox::PlanRequest request);
  // In its place, for a plan that was made before any folder was watched. `amend` does to each new
  // plan what was done to that one.
  void take_over(sandbox::SharedRules rules, Planned planned,
                 std::function<Result<>(sandbox::Plan&)> amend);
  // The process was started from the plan, and must outlive this.
  void follow(sandbox::Process& process);
  bool is_running() const { return process_ != nullptr; }

  void adopt(std::shared_ptr<const Policy> policy);
  // To be awaited at once. Resolved when all is closed that must be by now, or this has gone.
  Future<> catch_up();

  // As of the last plan: whether that takes a new sandbox, and whether this one then has more than
  // it should, and not merely less.
  bool is_outdated() const { return is_outdated_; }
  bool is_too_open() const { return is_too_open_; }
  void on_too_open(std::function<void()> handler) { on_too_open_ = std::move(handler); }
  // In place of the gate's learning them.
  void on_secret(std::function<void(const std::string&)> handler) {
    on_secret_ = std::move(handler);
  }

  const sandbox::Plan& plan() const { return plan_; }
  const sandbox::SharedRules& shared_rules() const { return rules_; }
  const sandbox::PathRules& rules() const { return *rules_; }

 private:
  void note(const FolderEvent& event);
  Task<> replan();
  bool is_needless(const sandbox::Mount& mount) const;
  void fence(Result<Planned> planned);
  Task<> follow_files();

  Planner& planner_;
  std::string server_;
  sandbox::SharedRules rules_;
  std::shared_ptr<Surveyor> surveyor_;
  Surveyor::Listener listener_;
  sandbox::PlanRequest request_;
  sandbox::Plan plan_;
  std::function<Result<>(sandbox::Plan&)> amend_;
  std::function<void()> on_too_open_;
  std::function<void(const std::string&)> on_secret_;
  sandbox::Process* process_ = nullptr;
  bool is_behind_ = false;
  bool is_urgent_ = false;  // It is behind by more than new folders.
  std::chrono::steady_clock::time_point rests_until_;
  bool has_new_rules_ = false;
  bool is_outdated_ = false;
  bool is_too_open_ = false;
  Condition this_plan_;
  Condition next_plan_;
  TaskSet replanning_;
  TaskSet following_;
};

}  // namespace toolgate::gate
