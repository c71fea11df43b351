// From a server's settings to a link with it: a process, in its sandbox if it has one, or a URL.
#pragma once

#include <memory>
#include <string>

#include "gate/confine/server_sandbox.h"
#include "gate/servers/server_link.h"

namespace toolgate::gate {

// How a server was launched. What is known of it stays, even if the launch failed.
struct ServerLaunch {
  std::string fingerprint;  // Changes when the server would be another one.
  Level level = Level::standard;
  std::shared_ptr<ServerSandbox> sandbox;
  std::shared_ptr<bool> lacks_login = std::make_shared<bool>();
};

class ServerLauncher {
 public:
  ServerLauncher(Session& session, Planner& planner) : session_(session), planner_(planner) {}

  Level level() const;
  // With no `agent`, what the server prints on standard error is not logged. `launched` is
  // filled in before the first wait.
  Task<Result<std::unique_ptr<ServerLink>>> launch(ServerSettings server, rpc::Transport* agent,
                                                   ServerLaunch& launched);

 private:
  Result<Command> prepare(const ServerSettings& server, ServerLaunch& launched);

  Session& session_;
  Planner& planner_;
};

}  // namespace toolgate::gate
