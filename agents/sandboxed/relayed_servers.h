// The servers of an agent's configuration that run through `toolgate serve`.
#pragma once

#include <string>
#include <vector>

#include "gate/confine/serve_words.h"
#include "identity/agent.h"

namespace toolgate::agents {

struct RelayedServer {
  std::string name;
  std::string program;  // As the configuration spells it. What runs is the gate's own.
  gate::DeclaredServe serve;
  std::string shown;    // Its command line, without secrets.
  std::string written;  // Equal as long as its declaration is.
  // False if a project's file has a part in it, unless that is as `init` left it. Such a file may
  // have come with a checkout, or from a sandbox.
  bool is_users_own = false;
};

Result<std::vector<RelayedServer>> relayed_servers(Agent agent, const state::Workspace& workspace);

}  // namespace toolgate::agents
