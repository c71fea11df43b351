#include "gate/servers/server_launcher.h"

#include "base/os/files.h"
#include "gate/policy/server_command.h"
#include "gate/servers/remote_server.h"
#include "gate/servers/server_process.h"

namespace toolgate {

ServerLauncher::ServerLauncher(EgressContext context, Secrets& secrets)
    : context_(std::move(context)),
      secrets_(secrets),
      planner_(context_.policy.workspace(), Planner::Purpose::launch) {}

Level ServerLauncher::level() const {
  const LivePolicy& policy = context_.policy;
  return policy.loaded()->settings().sandbox.level_in_force(
      policy.workspace().options.sandbox.level);
}

Result<std::unique_ptr<ServerLink>> ServerLauncher::launch(const ServerSettings& server,
                                                           mcp::Transport* agent,
                                                           ServerLaunch& launched) {
  launched.level = level();
  std::unique_ptr<ServerLink> link;
  if (server.is_remote()) {
    TOOLGATE_CHECK(check_remote(server, *context_.policy.loaded(), launched.level));
    auto remote = link_to_remote(server, context_.policy, secrets_);
    TOOLGATE_CHECK(remote);
    launched.fingerprint = std::move(remote->fingerprint);
    link = std::move(remote->link);
  } else {
    auto child = start_process(server, launched);
    TOOLGATE_CHECK(child);
    link = std::make_unique<ServerProcess>(agent != nullptr ? server.name : "", std::move(*child),
                                           secrets_);
  }
  if (agent != nullptr) link->keep_pace_with(*agent);
  return link;
}

Result<Child> ServerLauncher::start_process(const ServerSettings& server, ServerLaunch& launched) {
  const Workspace& workspace = context_.policy.workspace();
  auto command =
      server_command(server, workspace.options.wrapped ? Spelling::literal : Spelling::from_policy,
                     own_environment());
  TOOLGATE_CHECK(command);
  launched.fingerprint = server_fingerprint(server, *command, workspace.project.root);
  secrets_.learn_from(command->environment);
  if (server.sandboxed) {
    if (const std::string_view program = base_name(command->words.front());
        program == "docker" || program == "podman") {
      return fail(
          "{}'s socket is never opened to a sandbox; set sandbox = false for it, or pass "
          "--no-sandbox",
          program);
    }
    launched.sandbox = std::make_shared<ServerSandbox>(planner_, context_, server.name);
    return launched.sandbox->start(std::move(*command));
  }
  if (launched.level == Level::lockdown)
    return fail("the level lockdown runs no server without a sandbox");
  command->environment.insert(own_environment().begin(), own_environment().end());
  return spawn({.command = std::move(*command)});
}

}  // namespace toolgate
