// What the agent is shown of the servers: the merged lists, the instructions, the status tool.
#pragma once

#include <string>
#include <vector>

#include "gate/session/gate.h"

namespace toolgate {

// Each as JSON. Tools that are denied whatever their arguments are left out.
std::vector<std::string> listed_items(Gate& gate, mcp::ListKind kind);

std::string status_text(Gate& gate);
std::string instructions(Gate& gate);

}  // namespace toolgate
