// Puts the gate in front of the MCP servers that an editor gives its agent.
#pragma once

#include <set>
#include <string>

#include "base/json.h"
#include "state/workspace/workspace.h"

namespace toolgate::acp {

// The command that starts this gate for the same policy: its program, `name`, and flags.
std::vector<std::string> own_command(std::string name, const state::Workspace& workspace);

struct SessionServers {
  std::string list;             // As `mcpServers`.
  std::set<std::string> gated;  // With those in the agent's own settings.
};

// One that cannot be wrapped is left out.
SessionServers wrap_session_servers(Json servers, std::int64_t version,
                                    const state::Workspace& workspace);

}  // namespace toolgate::acp
