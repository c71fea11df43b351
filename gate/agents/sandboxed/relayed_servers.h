// The servers of an agent's configuration that run through `toolgate serve`.
#pragma once

#include <string>
#include <vector>

#include "gate/agents/agent.h"
#include "gate/policy/live_policy.h"
#include "gate/sandbox/serve_words.h"

namespace toolgate {

struct RelayedServer {
  std::string name;
  std::string program;  // As the configuration spells it. What runs is the gate's own.
  DeclaredServe serve;
  std::string shown;    // Its command line, without secrets.
  std::string written;  // Equal as long as its declaration is.
};

Result<std::vector<RelayedServer>> relayed_servers(Agent agent, const Workspace& workspace);

// For a run at which nobody was shown them. A declaration's flags and variables take effect outside
// the sandbox, so one that came with the checkout needs the project to be trusted.
void refuse_unseen_from_checkout(Agent agent, const LivePolicy& policy,
                                 std::vector<RelayedServer>& servers);

}  // namespace toolgate
