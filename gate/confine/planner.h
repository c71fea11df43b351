// Gives the plan compiler this machine, this user's files and a cache, and holds each launch until
// the tier has been verified.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "sandbox/compile.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

// The path of the gate's binary.
std::string own_program();

class Planner {
 public:
  // A report always probes the machine. A launch may go by an earlier probe, and fails if that no
  // longer holds.
  enum class Purpose : std::uint8_t { report, launch };

  explicit Planner(const state::Workspace& workspace, Purpose purpose = Purpose::report)
      : workspace_(workspace), purpose_(purpose) {}

  Planner(const state::Workspace& workspace, sandbox::Machine assumed)
      : workspace_(workspace), machine_(std::move(assumed)) {}

  const state::Workspace& workspace() const { return workspace_; }
  const sandbox::Machine& machine();

  // From the policy and the command line.
  Result<sandbox::TierRequest> tier_request(const Policy& policy) const;
  // What the kernel would hold under that.
  Result<sandbox::Enforcement> enforcement(const Policy& policy);

  // The same, for a decision. Where nothing would start, it makes no difference.
  Hold hold(const Policy& policy);
  // Whether an agent's own commands can be taken into a sandbox.
  bool can_hold_commands(const Policy& policy);

  // For a plan that is only shown. It changes nothing.
  Result<sandbox::PlanRequest> request(const sandbox::PathRules& rules, Command command,
                                       Environment outer = own_environment());

  // For a plan that will run: furnishes the private home, and verifies the tier if that was not
  // done for this binary and kernel.
  Result<> prepare(sandbox::PlanRequest& request) const;

  // What the broker's work on requests takes inside: trust in it, and placeholders.
  static Result<> prepare_for_inspection(const sandbox::PathRules& rules,
                                         sandbox::PlanRequest& request);

  // Only the trial of `prepare`.
  Result<> verify_once(const sandbox::PlanRequest& request) const;
  bool is_verified(const sandbox::PlanRequest& request) const;

  // The survey's memory, from and to the state folder.
  void recall(const sandbox::PathRules& rules, sandbox::Survey& survey) const;
  void remember(const sandbox::PathRules& rules, const sandbox::Survey& survey) const;

 private:
  std::string cache_path(std::string_view name) const;
  std::string verified_marker(const sandbox::PlanRequest& request) const;
  std::string survey_path(const sandbox::PathRules& rules) const;

  const state::Workspace& workspace_;
  Purpose purpose_ = Purpose::report;
  std::optional<sandbox::Machine> machine_;
};

}  // namespace toolgate::gate
