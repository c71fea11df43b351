// Runs the built-in tools and the plugins of one session, each call under a plan of its own.
#pragma once

#include <optional>
#include <string>

#include "gate/pipeline/permit.h"
#include "gate/toolbox/hosted_tools.h"
#include "tools/commands/background_jobs.h"
#include "tools/commands/command_run.h"

namespace toolgate::tools {

class ToolHost final : public gate::HostedTools {
 public:
  ToolHost(gate::Session& session, gate::Planner& planner, gate::ScriptDoor::Handler for_scripts);

  std::vector<gate::CatalogEntry> entries() const override;
  Task<gate::Refusable<>> check(const gate::Call& call, const Decision& decision) override;
  Task<rpc::Reply> run(const gate::Permit& permit, rpc::Progress progress) override {
    return run_after(0, permit, std::move(progress));
  }

 private:
  Task<std::optional<std::string>> obstacle(const Policy& policy, const gate::Call& call,
                                            const Decision& decision);
  Task<std::optional<std::string>> obstacle_in_plan(const Policy& policy, const Decision& decision);
  Task<rpc::Reply> run_after(int redirects, const gate::Permit& permit, rpc::Progress progress);
  Task<Result<std::string>> run_in_background(gate::CommandOrder order, Duration timeout);
  Task<Result<std::string>> run_bash(const gate::Permit& permit, rpc::Progress progress);
  Task<Result<std::string>> run_plugin(const gate::Permit& permit, rpc::Progress progress);
  Task<Result<std::string>> run_fetch(const gate::Permit& permit, rpc::Progress progress,
                                      int redirects);
  Task<Result<std::string>> follow_redirect(std::string arguments, int redirects);
  Task<Result<CommandEnd>> run_command(gate::CommandOrder order, CommandWatch watch);

  gate::Session& session_;
  gate::Planner& planner_;
  std::size_t running_ = 0;
  std::vector<const gate::Permit*> changers_;
  Condition turn_ended_;
  gate::CommandSandbox
      sandbox_;  // After those, since it ends the calls of scripts, which use them.
  BackgroundJobs jobs_;
};

}  // namespace toolgate::tools
