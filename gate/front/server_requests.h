// Relays what a server asks of the agent: roots, elicitation, and sampling, which is gated.
#pragma once

#include <string>

#include "gate/front/agent_link.h"
#include "gate/toolbox/toolbox.h"

namespace toolgate {

Task<mcp::Reply> relay_server_request(std::string server, const mcp::Request& request,
                                      AgentLink& agent, Toolbox& toolbox);

// A refusal outside tools/call has no result to travel in.
mcp::Reply as_reply(Outcome outcome);

}  // namespace toolgate
