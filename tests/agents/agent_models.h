// What each agent makes of its own rules, after its manual and source. They share no matching code
// with the translation that they test. Home is /home/me and the project is /work/app.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "identity/agent.h"
#include "ruleset/decision.h"

namespace toolgate::agents {

struct ModelCall {
  enum class Kind : std::uint8_t { shell, read, write, fetch, mcp, subagent };

  Kind kind = Kind::shell;
  std::string text;  // A line, a path as the model spells it, a host, a server or a subagent.
  std::string tool;  // Of that server.
};

using AgentModel = std::function<Verdict(const ModelCall&)>;

// The name of the agent's tool that makes such a call. Empty if its rules cannot speak of one.
std::string tool_for(Agent agent, const ModelCall& call);
std::string arguments_for(Agent agent, const ModelCall& call);

// A line has single spaces, and ` && ` or ` | ` between its commands.
AgentModel model_of(Agent agent, const std::string& rules);

}  // namespace toolgate::agents
