// Runs the built-in tools and the plugins of one session, each call under a plan of its own.
#pragma once

#include <optional>
#include <string>

#include "gate/pipeline/permit.h"
#include "gate/toolbox/hosted_tools.h"
#include "tools/commands/background_jobs.h"
#include "tools/commands/command_run.h"

namespace toolgate {

class ToolHost final : public HostedTools {
 public:
  ToolHost(Session& session, Planner& planner, ScriptDoor::Handler for_scripts);

  std::vector<CatalogEntry> entries() const override;
  Task<Refusable<>> check(const Call& call, const Decision& decision) override;
  Task<mcp::Reply> run(const Permit& permit, mcp::Progress progress) override {
    return run_after(0, permit, std::move(progress));
  }

 private:
  Task<std::optional<std::string>> obstacle(const Policy& policy, const Call& call,
                                            const Decision& decision);
  Task<std::optional<std::string>> obstacle_in_plan(const Policy& policy, const Decision& decision);
  Task<mcp::Reply> run_after(int redirects, const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_in_background(CommandOrder order, Duration timeout);
  Task<Result<std::string>> run_bash(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_plugin(const Permit& permit, mcp::Progress progress);
  Task<Result<std::string>> run_fetch(const Permit& permit, mcp::Progress progress, int redirects);
  Task<Result<std::string>> follow_redirect(std::string arguments, int redirects);
  Task<Result<CommandEnd>> run_command(CommandOrder order, CommandWatch watch);

  Session& session_;
  Planner& planner_;
  std::size_t running_ = 0;
  std::vector<const Permit*> changers_;
  Condition turn_ended_;
  CommandSandbox sandbox_;  // After those, since it ends the calls of scripts, which use them.
  BackgroundJobs jobs_;
};

}  // namespace toolgate
