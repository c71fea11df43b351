// The gate's hook in an agent's settings: putting it there, and telling whether it will run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/wiring/server_wrapping.h"
#include "agents/wiring/wiring_change.h"
#include "base/named.h"

namespace toolgate {

enum class HookState : std::uint8_t { installed, missing, untrusted, disabled, broken };

inline constexpr Names<HookState, 5> hook_state_names{
    {"installed", "missing", "untrusted", "disabled", "broken"}};

struct HookWiring {
  HookState state = HookState::missing;
  std::string problem;              // With its fix. Empty if it is installed.
  std::optional<WiringChange> fix;  // If init has one.
};

HookWiring inspect_hook(Agent agent, const GateProgram& gate, const Workspace& workspace);

// What Codex's `trusted_hash` must be for a command hook that runs before each tool.
std::string codex_hook_hash(Json group, Json handler);

}  // namespace toolgate
