// toolgate shell: stands in for an agent's shell, and has the command run in the sandbox.
#pragma once

#include "cli/commands.h"
#include "identity/agent.h"

namespace toolgate::cli {

// `words` are the real shell and its arguments. It ends as the command does.
int shell_command(const CommonOptions& common, Agent agent, std::vector<std::string> words);

}  // namespace toolgate::cli
