#include "gate/servers/server_launcher.h"

#include "base/os/files.h"
#include "gate/broker_credentials.h"
#include "gate/confine/dotenv.h"
#include "gate/servers/remote_server.h"
#include "gate/servers/server_process.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {

Level ServerLauncher::level() const {
  const Gate& gate = session_.gate;
  return gate.policy()->settings().sandbox.level_in_force(gate.workspace().options.sandbox.level);
}

Task<Result<std::unique_ptr<ServerLink>>> ServerLauncher::launch(ServerSettings server,
                                                                 rpc::Transport* agent,
                                                                 ServerLaunch& launched) {
  Gate& gate = session_.gate;
  launched.level = level();
  std::unique_ptr<ServerLink> link;
  if (server.is_remote()) {
    if (const Result<> allowed = check_remote(server, *gate.policy(), launched.level); !allowed)
      co_return std::unexpected(allowed.error());
    auto remote = link_to_remote(server, gate, launched.lacks_login);
    if (!remote) co_return std::unexpected(remote.error());
    launched.fingerprint = std::move(remote->fingerprint);
    link = std::move(remote->link);
  } else {
    auto command = prepare(server, launched);
    if (!command) co_return std::unexpected(command.error());
    const std::shared_ptr<ServerSandbox> sandbox = launched.sandbox;
    Task<Result<sandbox::Child>> starting =
        sandbox ? sandbox->start(std::move(*command))
                : ready(sandbox::spawn({.command = std::move(*command)}));
    auto child = co_await starting;
    if (!child) co_return std::unexpected(child.error());
    link = std::make_unique<ServerProcess>(agent != nullptr ? server.name : "", std::move(*child),
                                           gate.secrets());
  }
  if (agent != nullptr) link->keep_pace_with(*agent);
  co_return link;
}

Result<Command> ServerLauncher::prepare(const ServerSettings& server, ServerLaunch& launched) {
  const state::Workspace& workspace = session_.gate.workspace();
  auto command = state::server_command(
      server, workspace.options.wrapped ? state::Spelling::literal : state::Spelling::from_policy,
      own_environment());
  TOOLGATE_CHECK(command);
  launched.fingerprint = state::server_fingerprint(server, *command, workspace.project.root);
  if (const auto& wrapped = workspace.options.wrapped; wrapped && !wrapped->env_file.empty()) {
    auto variables = read_dotenv(wrapped->env_file);
    TOOLGATE_CHECK(variables);
    command->environment.merge(*variables);
  }
  session_.gate.secrets().learn_from(command->environment, home_of_server(server.name));
  if (!server.sandboxed) {
    if (launched.level == Level::lockdown)
      return fail("the level lockdown runs no server without a sandbox");
    command->environment.insert(own_environment().begin(), own_environment().end());
    return command;
  }
  if (const std::string_view program = base_name(command->words.front());
      program == "docker" || program == "podman") {
    return fail(
        "{}'s socket is never opened to a sandbox; set sandbox = false for it, or pass "
        "--no-sandbox",
        program);
  }
  launched.sandbox = std::make_shared<ServerSandbox>(session_, planner_, server.name);
  return command;
}

}  // namespace toolgate::gate
