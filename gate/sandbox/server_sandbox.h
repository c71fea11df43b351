// Keeps a long-lived server's sandbox true to the policy while files come and go.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/async/folder_events.h"
#include "gate/network/egress.h"
#include "gate/sandbox/planner.h"
#include "sandbox/process.h"

namespace toolgate {

class ServerSandbox {
 public:
  ServerSandbox(Planner& planner, EgressContext context, std::string server);

  // The process must outlive this.
  Result<Child> start(Command command);

  // Closes what must be closed by now. False if that takes a new sandbox. Never waits for a task.
  bool is_current();

  // The same, under a new policy.
  bool fits(std::shared_ptr<const Policy> policy);

  // Why the server could not do this even if it were approved, with the rule to add.
  std::optional<std::string> obstacle(const JudgedEffect& effect) const;

  // For a server that failed to start.
  std::string advice(std::string_view last_output) const;

  void end_install();
  std::vector<std::string> take_network_failures() { return std::exchange(network_failures_, {}); }

  const Plan& plan() const { return plan_; }

 private:
  void adopt(std::shared_ptr<const Policy> policy);
  bool matters(const FolderEvent& event);
  void replan();
  void note_network_failure(const std::string& failure);
  Task<> follow_files();

  Planner& planner_;
  EgressContext context_;
  std::string server_;
  std::shared_ptr<const Policy> policy_;
  std::unique_ptr<PathRules> rules_;
  FolderEvents events_{FolderEvents::Interest::names};
  Survey survey_;
  PlanRequest request_;
  Plan plan_;
  Process* process_ = nullptr;
  bool is_outdated_ = false;
  std::vector<std::string> network_failures_;
  std::unique_ptr<Egress> egress_;
  TaskSet tasks_;
};

}  // namespace toolgate
