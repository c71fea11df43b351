// The gate that stays beside one running agent, so that its commands can share a sandbox.
#pragma once

#include "base/result.h"

namespace toolgate::agents {

// Serves the agent's hooks and shells until the agent ends.
Result<int> run_resident();

}  // namespace toolgate::agents
