// How each installed agent is wired to the gate, and what gets past it.
#pragma once

#include <vector>

#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

std::vector<ClientWiring> inspect_wiring(const state::Workspace& workspace);

}  // namespace toolgate::agents
