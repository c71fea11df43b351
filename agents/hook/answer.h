// Takes a call that an agent is about to run itself through the pipeline, and answers its hook.
#pragma once

#include <functional>
#include <string>

#include "agents/hook/dialect.h"
#include "base/async/event_loop.h"
#include "gate/gate.h"

namespace toolgate::agents {

// Who sees a prompt that the agent itself shows.
enum class AgentPrompts : std::uint8_t {
  reach_a_person,
  may_reach_nobody,  // So an editor or `approve` comes first.
  must_not_be_used,  // The agent is in a sandbox, and could answer them itself.
};

struct HookCircumstances {
  Agent agent = Agent::claude;
  AgentPrompts prompts = AgentPrompts::may_reach_nobody;
  Duration longest_wait{};
  // Keeps the agent's sessions apart from others that it might name.
  std::string session_scope;
  // For an agent in a sandbox.
  Hold hold{.is_sandboxed = false};
  std::function<void(const std::vector<JudgedEffect>&)> on_approved;
};

// An error must block the call.
Task<Result<HookAnswer>> answer_hook(gate::Gate& gate, HookCircumstances circumstances,
                                     HookRequest request);

}  // namespace toolgate::agents
