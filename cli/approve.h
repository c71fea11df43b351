// toolgate approve: answers the prompts of every gate, on a terminal or for another program.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "state/prompts/approver.h"

namespace toolgate::cli {

struct ApproveOptions {
  bool withdrawals = false;
};

struct ApproveScope {
  std::string watched;  // As a person is told.
  std::function<Result<std::unique_ptr<state::Approver>>(state::Approver::Listener)> open;
};

Result<int> approve_command(const CommonOptions& common, const ApproveOptions& options);

Result<int> approve_on_terminal(const ApproveScope& scope);

}  // namespace toolgate::cli
