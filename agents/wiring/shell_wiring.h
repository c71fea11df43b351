// What init sets for an agent's commands, and how that follows the policy afterwards.
#pragma once

#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

// Empty if all is in place.
std::vector<WiringChange> shell_changes(Agent agent, const WiringRequest& request,
                                        const state::Workspace& workspace);

// The record knows a change to an agent's own sandbox by this.
inline constexpr std::string_view projection_summary =
    "close the policy's paths in its own sandbox";

// Whether init has made such a change in this project. It has to show the first one.
bool is_kept_in_step(Agent agent, const state::Workspace& workspace);
// How far an agent's sandbox was behind: in some paths, or in what its user has chosen for it.
enum class Lag : std::uint8_t { none, paths, choice };

// Then this makes the next. Blocks.
Result<Lag> keep_in_step(Agent agent, const state::Workspace& workspace);

}  // namespace toolgate::agents
