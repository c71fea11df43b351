#include "agents/hook/dialect.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/named.h"

namespace toolgate {
namespace {

using AnswerKind = HookAnswer::Kind;

constexpr Names<AnswerKind, 4> answer_words{{"", "allow", "ask", "deny"}};

struct InputKeys {
  std::string_view session = "session_id";
  std::string_view tool = "tool_name";
  std::string_view arguments = "tool_input";
  std::string_view event;
};

// By Agent.
constexpr std::array<InputKeys, 4> input_keys{{
    {.event = "PreToolUse"},
    {.event = "PreToolUse"},
    {.event = "BeforeTool"},
    {.session = "sessionID", .tool = "tool", .arguments = "args"},
}};

// In these Claude Code shows an ask, or denies it where nobody is there.
constexpr std::string_view modes_that_ask[] = {"default",           "acceptEdits", "auto",
                                               "bypassPermissions", "dontAsk",     "plan"};

// Their prompt is the point of them.
constexpr std::string_view tools_that_ask_the_user[] = {"AskUserQuestion", "EnterPlanMode",
                                                        "ExitPlanMode"};

void read_claude_details(Json input, HookRequest& request) {
  const std::string mode = input["permission_mode"].string().value_or("");
  request.takes_ask = std::ranges::count(modes_that_ask, mode) > 0;
  request.takes_allow = mode != "plan" &&
                        request.arguments["dangerouslyDisableSandbox"].boolean() != true &&
                        std::ranges::count(tools_that_ask_the_user, request.tool) == 0;
  request.server = input["mcp_server"]["name"].string().value_or("");
  request.server_source = input["mcp_server"]["source"].string().value_or("");
}

void read_gemini_details(Json input, HookRequest& request) {
  request.takes_allow = true;
  const Json server = input["mcp_context"];
  request.server = server["server_name"].string().value_or("");
  request.server_tool = server["tool_name"].string().value_or("");
  if (const auto program = server["command"].string()) request.server_command = {*program};
  for (const Json word : server["args"].elements())
    request.server_command.push_back(word.string().value_or(""));
}

std::string pre_tool_use_answer(const HookAnswer& answer) {
  JsonObject output;
  output.string("hookEventName", "PreToolUse");
  if (answer.kind != AnswerKind::silence) {
    output.string("permissionDecision", answer_words[answer.kind]);
    output.string("permissionDecisionReason", answer.reason);
  }
  if (answer.arguments) output.raw("updatedInput", *answer.arguments);
  return JsonObject().raw("hookSpecificOutput", output.take()).take();
}

}  // namespace

Result<HookRequest> read_hook_request(Agent agent, Json input) {
  if (!input.is_object()) return fail("it is not an object");
  const InputKeys& keys = input_keys.at(std::to_underlying(agent));
  if (const Json event = input["hook_event_name"];
      !event.is_missing() && event.string() != keys.event)
    return fail("\"hook_event_name\" is not the one that {} sends before a tool",
                agent_names[agent]);
  HookRequest request{.session = input[keys.session].string().value_or(""),
                      .folder = input["cwd"].string().value_or(""),
                      .tool = input[keys.tool].string().value_or(""),
                      .arguments = input[keys.arguments]};
  if (request.tool.empty()) return fail("\"{}\" is missing, or is not a name", keys.tool);
  if (!request.arguments.is_object())
    return fail("\"{}\" is missing, or is not an object", keys.arguments);
  if (!input["cwd"].is_missing() &&
      (!request.folder.starts_with('/') || request.folder.contains('\0')))
    return fail("\"cwd\" is not an absolute path");

  if (agent == Agent::claude) read_claude_details(input, request);
  if (agent == Agent::gemini) read_gemini_details(input, request);
  if (agent == Agent::opencode) request.takes_allow = true;
  return request;
}

std::string hook_answer_text(Agent agent, const HookRequest& request, HookAnswer answer) {
  if (answer.kind == AnswerKind::allow && !request.takes_allow) answer.kind = AnswerKind::silence;
  if (answer.kind == AnswerKind::silence && !answer.arguments) return "";
  // Codex takes new arguments only with an allow, which lifts none of its own checks.
  if (answer.arguments && agent == Agent::codex) answer.kind = AnswerKind::allow;
  if (agent == Agent::claude || agent == Agent::codex) return pre_tool_use_answer(answer);

  // To these two an allow means no more than that the hook has no objection.
  JsonObject output;
  output.string("decision", answer.kind == AnswerKind::deny ? "deny" : "allow");
  if (answer.kind == AnswerKind::deny) output.string("reason", answer.reason);
  if (answer.arguments && agent == Agent::opencode) output.raw("args", *answer.arguments);
  if (answer.arguments && agent == Agent::gemini)
    output.raw("hookSpecificOutput", JsonObject().raw("tool_input", *answer.arguments).take());
  return output.take();
}

}  // namespace toolgate
