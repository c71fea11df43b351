// What init sets for an agent's commands, and how that follows the policy afterwards.
#pragma once

#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

// Empty if all is in place.
std::vector<WiringChange> shell_changes(Agent agent, const WiringRequest& request,
                                        const state::Workspace& workspace);

// Brings the agent's own sandbox up to the policy, in a project where init has wired it. Blocks.
Result<> keep_in_step(Agent agent, const state::Workspace& workspace);

}  // namespace toolgate::agents
