// toolgate approve: answers the prompts of every gate, on a terminal or for another program.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace toolgate::cli {

struct ApproveOptions {
  bool withdrawals = false;
};

// Whose prompts to take. Empty members leave nothing out.
struct ApproveScope {
  std::string state_folder;
  std::vector<std::string> workspaces;
};

Result<int> approve_command(const CommonOptions& common, const ApproveOptions& options);

Result<int> approve_on_terminal(const ApproveScope& scope);

}  // namespace toolgate::cli
