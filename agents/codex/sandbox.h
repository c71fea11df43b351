// Codex's own sandbox: whether it is on, and the policy's paths in its settings.
#pragma once

#include "agents/shell/dialect.h"
#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

bool has_codex_sandbox(Json input, const Surroundings& around);

std::string codex_own_programs(const Surroundings& around);

// A profile in the project's settings. In the user's, it would also hold in the folders where Codex
// is stricter by itself.
std::vector<WiringChange> project_into_codex(const WiringRequest& request,
                                             const state::Workspace& workspace);

// Why there can be none here, as a clause. Otherwise empty.
std::string why_no_codex_profile(const state::Workspace& workspace);

}  // namespace toolgate::agents
