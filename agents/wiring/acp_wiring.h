// The agents that an editor runs over ACP, and how each comes to be started through `toolgate acp`.
#pragma once

#include "agents/wiring/gate_scripts.h"
#include "agents/wiring/mcp_clients.h"

namespace toolgate::agents {

struct AcpWiring {
  std::vector<WiringChange> fixes;
  std::vector<std::string> limits;
};

AcpWiring inspect_acp_agents(const McpClient& editor, const GateProgram& gate,
                             const state::Workspace& workspace);

}  // namespace toolgate::agents
