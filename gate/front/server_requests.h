// Relays what a server asks of the agent: roots, elicitation, and sampling, which is gated.
#pragma once

#include <string>

#include "gate/front/agent_link.h"
#include "gate/toolbox/toolbox.h"

namespace toolgate::gate {

Task<rpc::Reply> relay_server_request(std::string server, const rpc::Request& request,
                                      AgentLink& agent, Toolbox& toolbox);

// A refusal outside tools/call has no result to travel in.
rpc::Reply as_reply(Outcome outcome);

}  // namespace toolgate::gate
