// Turns an agent's own file, shell and web tools off, and keeps it from asking about the gate's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/wiring/wiring_change.h"
#include "gate/policy/workspace.h"
#include "identity/agent.h"

namespace toolgate {

// Nothing if they are off already.
Result<std::optional<WiringChange>> turn_own_tools_off(Agent agent, const Workspace& workspace);

// Which of opencode's own tools are on, by all the files that it reads here. Empty if none is.
std::string opencode_tools_left_on(const Workspace& workspace);

// No hook sees what Codex types into a terminal. Nothing if the user has chosen either way.
std::optional<WiringChange> turn_codex_terminals_off(const Workspace& workspace);

// opencode has no such setting in a server's entry. Nothing unless it asks about every tool.
std::optional<WiringChange> stop_opencode_asking(const std::vector<std::string>& servers,
                                                 const Workspace& workspace);

}  // namespace toolgate
