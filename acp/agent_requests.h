// The requests of an agent's that the gate judges before the editor sees them.
#pragma once

#include "acp/station.h"
#include "identity/agent.h"

namespace toolgate::acp {

struct AgentTraits {
  std::optional<Agent> agent;
  bool has_hook = false;         // Which keeps files for undo.
  bool has_gates_shell = false;  // Which judges each command itself.
};

struct Handling {
  std::optional<rpc::Reply> answer;  // The gate's own. With none, the editor gets these params.
  std::string params;
  std::string update;  // What the editor is told in place of the request, if anything.
};

bool is_judged(std::string_view method);

Task<Handling> judge_request(std::string method, std::string params, Station& station,
                             Conversation& conversation, const AgentTraits& traits);

}  // namespace toolgate::acp
