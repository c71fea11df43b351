// Keeps the fences of a long-lived sandbox true to the policy while files come and go.
#pragma once

#include "gate/confine/surveyor.h"
#include "sandbox/process.h"

namespace toolgate::gate {

class LiveSandbox {
 public:
  // `server` is empty for a command.
  LiveSandbox(Planner& planner, std::shared_ptr<const Policy> policy, std::string server);
  ~LiveSandbox();

  Task<Result<Planned>> make_plan(sandbox::PlanRequest request);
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
  // The protected paths that there are now.
  const std::set<std::string>& guarded() const { return guarded_; }
  // Runs when they, or what is in them, change, and when it becomes too open.
  void on_change(std::function<void()> handler) { on_change_ = std::move(handler); }

  const sandbox::Plan& plan() const { return plan_; }
  const sandbox::PathRules& rules() const { return *rules_; }

 private:
  void note(const FolderEvent& event);
  Task<> replan();
  void fence(Result<sandbox::Plan> wanted);
  Task<> follow_files();

  Planner& planner_;
  std::string server_;
  SharedRules rules_;
  std::shared_ptr<FolderEvents> events_;
  std::shared_ptr<Surveyor> surveyor_;
  sandbox::PlanRequest request_;
  sandbox::Plan plan_;
  std::set<std::string> guarded_;
  std::function<void()> on_change_;
  sandbox::Process* process_ = nullptr;
  bool is_behind_ = false;
  bool has_new_rules_ = false;
  bool has_news_ = false;  // For the handler.
  bool is_outdated_ = false;
  bool is_too_open_ = false;
  Condition this_plan_;
  Condition next_plan_;
  TaskSet replanning_;
  TaskSet following_;
};

}  // namespace toolgate::gate
