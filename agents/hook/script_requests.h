// Joins the layers above the gate to it: the hosted tools, and what their scripts ask.
#pragma once

#include "gate/toolbox/toolbox.h"

namespace toolgate::agents {

// A `Toolbox::MakeHost`.
std::unique_ptr<gate::HostedTools> make_tool_host(gate::Toolbox& toolbox);

// For `toolgate call`, `tools` and `hook` inside a sandbox.
Task<rpc::Reply> answer_script(gate::Toolbox& toolbox, const rpc::Request& request);

}  // namespace toolgate::agents
