// What each agent's hook is sent and may answer, to and from one neutral form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agents/shell/agent_process.h"
#include "base/json.h"
#include "base/named.h"
#include "base/os/process.h"
#include "base/result.h"
#include "identity/agent.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

enum class HookEvent : std::uint8_t { call, result, failure, prompt };

struct HookRequest {
  HookEvent event = HookEvent::call;
  std::string session;  // Empty if the agent names none.
  std::string folder;   // Absolute, or empty.
  std::string tool;     // As the agent names it.
  Json arguments;
  Json result;  // Missing before the tool has run.
  Json input;   // All that the hook was sent.

  // What the agent says about the MCP server of the tool, if anything.
  std::string server;
  // Where it found it: "user", "project", "local" or elsewhere. Unset if it is one that never says.
  std::optional<std::string> server_source;
  std::string server_tool;
  std::vector<std::string> server_command;

  std::vector<std::string_view> added_keys;  // That `judged_arguments` may add.

  bool takes_allow = false;  // An allow only saves a prompt, and lifts nothing else.
  bool takes_ask = false;    // In this mode it never runs an ask unasked.
};

struct HookAnswer {
  enum class Kind : std::uint8_t { silence, allow, ask, deny };

  Kind kind = Kind::silence;
  std::string reason;
  std::optional<std::string> arguments;  // To use instead.
  std::string notice;                    // For the person.
};

struct HookDialect {
  Names<HookEvent, 4> events;  // As its input and its settings name them. Empty for one it lacks.
  std::string_view session_key = "session_id";
  std::string_view tool_key = "tool_name";
  std::string_view arguments_key = "tool_input";
  std::string_view result_key = "tool_response";
  // An MCP tool is named by this, its server, the separator and its own name.
  std::string_view mcp_prefix = "mcp__";
  std::string_view mcp_separator = "__";
  std::string_view project_variable;  // Names where it was started, if the hook runs elsewhere.

  std::string (*write_answer)(const HookAnswer& answer) = nullptr;
  // What the model would read of `request.result`, and the answer that puts another text there.
  std::string (*result_text)(const HookRequest& request) = nullptr;
  std::string (*write_result)(const HookRequest& request, const std::string& text) = nullptr;
  // These may be null.
  void (*read_details)(Json input, HookRequest& request) = nullptr;
  std::string (*judged_arguments)(const HookRequest& request,
                                  const state::Workspace& workspace) = nullptr;
  bool (*prompts_reach_a_person)(const Environment& environment) = nullptr;
  bool (*takes_allow)(const AgentProcess& process) = nullptr;  // Where its input does not tell.
};

// Two forms of answer that several agents take. In the second, an allow means no more than that
// the hook has no objection.
std::string pre_tool_use_answer(const HookAnswer& answer);
JsonObject decision_answer(const HookAnswer& answer);

// For an agent whose results are strings.
std::string plain_result_text(const HookRequest& request);

// For an agent that can only refuse a result, and shows its model the reason.
std::string refusal_with_result(std::string_view decision, const std::string& text);

std::string without_added_keys(const HookRequest& request, Json arguments);

// The request is a view of `input`.
Result<HookRequest> read_hook_request(Agent agent, Json input);

// Empty for silence.
std::string hook_answer_text(Agent agent, const HookRequest& request, HookAnswer answer);

}  // namespace toolgate::agents
