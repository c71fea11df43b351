// From what a call was allowed to do, to the order for the sandbox of its command.
#pragma once

#include <string_view>

#include "gate/confine/command_sandbox.h"
#include "gate/pipeline/permit.h"

namespace toolgate::tools {

bool leaves_sandbox(const Decision& decision);
// As a worktree or a clone is. It can be made for the command, so that no more than it is opened.
bool is_new_folder(const JudgedEffect& effect);

// Opens the paths and hosts that were judged, and no others.
gate::CommandOrder order_for(const Decision& decision, Command command);
Result<gate::CommandOrder> bash_order(const gate::Permit& permit, bool has_own_temporary);

}  // namespace toolgate::tools
