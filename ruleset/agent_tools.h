// What the agents' own tools do: `host:AGENT:TOOL`, as each agent's hook names them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "identity/identity.h"
#include "ruleset/decision.h"

namespace toolgate {

// Something that a call names: a path, a URL or a command line.
struct NamedEffect {
  EffectKind kind = EffectKind::read;
  std::string argument;
  std::optional<std::string> text;  // Empty if the argument does not tell.
  std::string folder;               // Where it starts, if the call says. It may be relative.
  bool must_exist = false;          // Or else the tool picks another file.
};

bool is_known_agent_tool(const Identity& identity);

// Whether its command lines always go to bash, and not to a shell of the user's or model's choice.
bool runs_lines_in_bash(const Identity& identity);

// An error denies the call.
Result<std::vector<NamedEffect>> agent_tool_effects(const Identity& identity, Json arguments);

}  // namespace toolgate
