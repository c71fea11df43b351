// Runs the built-in tools and the plugins of one session, each call under a plan of its own.
#pragma once

#include <optional>
#include <string>

#include "gate/pipeline/permit.h"
#include "gate/tools/background_jobs.h"
#include "gate/tools/command_run.h"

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
  Task<Result<std::string>> run_bash(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_plugin(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_fetch(const Permit& permit, mcp::Progress progress, int redirects);
  Task<Result<std::string>> follow_redirect(std::string arguments, int redirects);
  Task<Result<CommandEnd>> run_command(CommandOrder order, CommandWatch watch);

  EgressContext context_;
  Planner planner_;
  CommandSandbox sandbox_;
  BackgroundJobs jobs_;
  std::size_t running_ = 0;
  std::vector<const Permit*> changers_;
  Condition turn_ended_;
};

}  // namespace toolgate
