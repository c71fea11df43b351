// The tools of the servers that stand behind the gate in the agents' own settings.
#pragma once

#include <string>
#include <vector>

#include "state/workspace/workspace.h"

namespace toolgate::cli {

// Each as `tools --json` has it. They come from the pins, since an entry in a clone's settings is
// not the gate's to start.
Result<std::vector<std::string>> wrapped_tools(const state::WorkspaceOptions& options);

}  // namespace toolgate::cli
