// toolgate import and toolgate export: an agent's own rules as a policy, and the reverse.
#pragma once

#include "cli/commands.h"
#include "identity/agent.h"

namespace toolgate::cli {

Result<int> import_command(const CommonOptions& common, Agent agent, const std::string& file);
// `part` names one of the agent's files, to print it alone. It may be empty.
Result<int> export_command(CommonOptions common, Agent agent, const std::string& part);

}  // namespace toolgate::cli
