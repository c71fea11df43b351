// Takes a call that an agent is about to run itself through the pipeline, and answers its hook.
#pragma once

#include <functional>
#include <string>

#include "agents/hook/dialect.h"
#include "agents/hook/tool_names.h"
#include "base/async/event_loop.h"
#include "gate/call/channel.h"
#include "gate/call/session_info.h"
#include "gate/gate.h"

namespace toolgate::agents {

// Who sees a prompt that the agent itself shows.
enum class AgentPrompts : std::uint8_t {
  reach_a_person,
  may_reach_nobody,  // So an editor or `approve` comes first.
  must_not_be_used,  // The agent is in a sandbox, and could answer them itself.
};

// Which asks may be left to the agent's own permissions, which may run the call unasked.
enum class LeftToAgent : std::uint8_t {
  unspoken,      // Those that only a built-in default makes.
  what_is_held,  // Those of them for which a sandbox need open nothing.
  nothing,
};

struct HookCircumstances {
  Agent agent = Agent::claude;
  AgentPrompts prompts = AgentPrompts::may_reach_nobody;
  Duration longest_wait{};
  // Keeps the agent's sessions apart from others that it might name.
  std::string session_scope;
  std::optional<gate::MemoryName> memory;  // In place of that of the agent's session.
  Hold hold{.is_sandboxed = false};
  LeftToAgent left = LeftToAgent::unspoken;
  bool keeps_files = true;  // For undo, before the agent changes them.
  gate::Channel* desktop = nullptr;
  std::function<bool(const JudgedEffect&)> is_answered = [](const JudgedEffect&) { return false; };
};

struct HookOutcome {
  HookAnswer answer;
  // The effects that, if the call runs, were allowed or approved by a person.
  std::vector<JudgedEffect> cleared;
};

// The agent's own id where that can be part of a file's name. Empty if it names none.
std::string lasting_session_id(const std::string& scope, const std::string& named);

bool has_any_policy(const gate::Gate& gate);

// The command lines in a call of an agent's own, each with the folder in which it starts.
struct HookedLine {
  std::string text;
  std::string folder;
};
std::vector<HookedLine> lines_in(const gate::Call& call, const std::string& folder);

// An error must block the call.
Task<Result<HookOutcome>> answer_hook(gate::Gate& gate, HookCircumstances circumstances,
                                      HookRequest request);
// The same, for a call that stands for the request.
Task<HookOutcome> answer_for_call(gate::Gate& gate, HookCircumstances circumstances,
                                  HookRequest request, HookedCall hooked);

}  // namespace toolgate::agents
