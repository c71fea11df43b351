// Runs the built-in tools and the plugins of one session, each call under a plan of its own.
#pragma once

#include <optional>
#include <string>

#include "gate/pipeline/permit.h"
#include "tools/commands/background_jobs.h"
#include "tools/commands/command_run.h"

namespace toolgate {

class ToolHost {
 public:
  ToolHost(EgressContext context, ScriptDoor::Handler for_scripts);

  // Why the sandbox would refuse the call whatever a person answers.
  std::optional<std::string> obstacle(const Policy& policy, const Decision& decision);
  Task<mcp::Reply> run(const Permit& permit, mcp::Progress progress, int redirects = 0);
  // What the kernel holds, for the model's summary.
  Result<Enforcement> enforcement(const Policy& policy);

  void follow_policy() { sandbox_.follow_policy(); }

 private:
  std::optional<std::string> obstacle_in_plan(const Policy& policy, const Decision& decision);
  Task<Result<std::string>> run_in_background(CommandOrder order, Duration timeout);
  Task<Result<std::string>> run_bash(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_plugin(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_fetch(const Permit& permit, mcp::Progress progress, int redirects);
  Task<Result<std::string>> follow_redirect(std::string arguments, int redirects);
  Task<Result<CommandEnd>> run_command(CommandOrder order, CommandWatch watch);

  EgressContext context_;
  Planner planner_;
  std::size_t running_ = 0;
  std::vector<const Permit*> changers_;
  Condition turn_ended_;
  CommandSandbox sandbox_;  // After those, since it ends the calls of scripts, which use them.
  BackgroundJobs jobs_;
};

}  // namespace toolgate
