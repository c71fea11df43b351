// Finds the identity behind the name that an agent gives a tool.
#pragma once

#include <optional>
#include <string>

#include "agents/hook/dialect.h"
#include "gate/call/call.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

struct HookedCall {
  gate::Call call;
  std::string binding;  // Changes with the command or URL of its MCP server.
};

// Nothing for a call to a server behind a gate, which that gate decides, unless a rule denies the
// tool: the agent may have been given another server of that name.
Result<std::optional<HookedCall>> identify_hooked_call(Agent agent, const HookRequest& request,
                                                       const state::Workspace& workspace,
                                                       const Policy& policy);

}  // namespace toolgate::agents
