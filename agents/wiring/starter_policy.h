// The policies that init writes: a project's first, quiet inside the sandbox and asking about what
// leaves it, and the user's for secrets in every project.
#pragma once

#include <optional>
#include <string>

#include "agents/wiring/wiring_change.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

std::string starter_policy(const Places& places);

// What init would write now, with the same servers. Nothing if `text` is that already, or is not as
// init wrote it at `path`.
std::optional<std::string> newer_starter(const std::string& path, const std::string& text,
                                         const state::Workspace& workspace);

// Nothing if the user has that file.
std::optional<WiringChange> secrets_policy_change(const state::Workspace& workspace);

}  // namespace toolgate::agents
