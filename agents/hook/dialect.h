// What each agent's hook is sent and may answer, to and from one neutral form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/result.h"
#include "identity/agent.h"

namespace toolgate {

struct HookRequest {
  std::string session;  // Empty if the agent names none.
  std::string folder;   // Absolute, or empty.
  std::string tool;     // As the agent names it.
  Json arguments;

  // What the agent says about the MCP server of the tool, if anything.
  std::string server;
  std::string server_source;  // Where Claude Code found it: "user", "project", "dynamic" and so on.
  std::string server_tool;
  std::vector<std::string> server_command;

  bool takes_allow = false;  // An allow only saves a prompt, and lifts nothing else.
  bool takes_ask = false;    // In this mode it never runs an ask unasked.
};

struct HookAnswer {
  enum class Kind : std::uint8_t { silence, allow, ask, deny };

  Kind kind = Kind::silence;
  std::string reason;
  std::optional<std::string> arguments;  // To use instead.
};

// The request is a view of `input`.
Result<HookRequest> read_hook_request(Agent agent, Json input);

// Empty for silence.
std::string hook_answer_text(Agent agent, const HookRequest& request, HookAnswer answer);

}  // namespace toolgate
