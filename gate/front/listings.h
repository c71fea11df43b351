// What the agent is shown of the servers: the merged lists, the instructions, the status tool.
#pragma once

#include <string>
#include <vector>

#include "gate/toolbox/toolbox.h"

namespace toolgate::gate {

// Each as JSON. Tools that are denied whatever their arguments are left out.
std::vector<std::string> listed_items(Toolbox& toolbox, mcp::ListKind kind);

// For an agent with a session. No tool needs a task, since the gate can wait. If the agent has
// them, it is offered one for each call that may take long.
std::string with_task_support(const std::string& tool_list, Toolbox& toolbox, bool has_tasks);

std::string status_text(Toolbox& toolbox);
std::string instructions(Toolbox& toolbox);

}  // namespace toolgate::gate
