// Joins the layers above the gate to it: the hosted tools, and what their scripts ask.
#pragma once

#include "gate/toolbox/toolbox.h"

namespace toolgate {

// A `Toolbox::MakeHost`.
std::unique_ptr<HostedTools> make_tool_host(Toolbox& toolbox);

// For `toolgate call`, `tools` and `hook` inside a sandbox.
Task<mcp::Reply> answer_script(Toolbox& toolbox, const mcp::Request& request);

}  // namespace toolgate
