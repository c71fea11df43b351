// Where the machine has no user namespaces, init has the user accept the weaker sandbox, once.
#pragma once

#include <optional>

#include "agents/wiring/wiring_change.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {

// For the user's own policy. Nothing if no sandbox waits for that.
std::optional<agents::WiringChange> consent_to_weaker_tier(const state::LivePolicy& policy);

// Empty if they have one, or will once that is made.
std::string why_commands_lack_sandbox(const state::LivePolicy& policy);

}  // namespace toolgate::cli
