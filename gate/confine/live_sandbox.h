// Keeps the fences of a long-lived sandbox true to the policy while files come and go.
#pragma once

#include <memory>
#include <string>

#include "base/os/folder_events.h"
#include "gate/confine/planner.h"
#include "sandbox/process.h"

namespace toolgate {

class LiveSandbox {
 public:
  // `server` is empty for a command.
  LiveSandbox(Planner& planner, std::shared_ptr<const Policy> policy, std::string server);

  // Takes a request that was prepared.
  Result<> make_plan(PlanRequest request);
  // The process was started from the plan, and must outlive this.
  void follow(Process& process);
  bool is_running() const { return process_ != nullptr; }

  // Closes what must be closed by now. False if the plan it should have takes a new sandbox. Never
  // waits for a task.
  bool is_current();
  // The same, under a new policy.
  bool fits(std::shared_ptr<const Policy> policy);
  // Whether it has more than it should, and not merely less.
  bool is_too_open() const { return is_too_open_; }

  // The protected paths that there are now. The handler runs when they, or what is in them, change.
  const std::set<std::string>& guarded() const { return guarded_; }
  void on_guarded_change(std::function<void()> handler) { on_guarded_change_ = std::move(handler); }

  const Plan& plan() const { return plan_; }
  const PathRules& rules() const { return *rules_; }
  const std::shared_ptr<const Policy>& policy() const { return policy_; }

 private:
  void adopt(std::shared_ptr<const Policy> policy);
  bool matters(const FolderEvent& event);
  void replan();
  Task<> follow_files();

  Planner& planner_;
  std::string server_;
  std::shared_ptr<const Policy> policy_;
  std::unique_ptr<PathRules> rules_;
  FolderEvents events_{FolderEvents::Interest::names};
  Survey survey_;
  PlanRequest request_;
  Plan plan_;
  std::set<std::string> guarded_;
  std::function<void()> on_guarded_change_;
  Process* process_ = nullptr;
  bool is_outdated_ = false;
  bool is_too_open_ = false;
  TaskSet tasks_;
};

}  // namespace toolgate
