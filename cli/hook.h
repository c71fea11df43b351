// toolgate hook: an agent's pre-tool hook. Whatever goes wrong, it blocks the call.
#pragma once

#include "cli/commands.h"
#include "identity/agent.h"

namespace toolgate::cli {

Result<int> hook_command(CommonOptions common, Agent agent, const std::string& deadline);

}  // namespace toolgate::cli
