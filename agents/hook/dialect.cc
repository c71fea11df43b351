#include "agents/hook/dialect.h"

#include <algorithm>

#include "agents/adapter.h"
#include "base/named.h"

namespace toolgate::agents {

std::string pre_tool_use_answer(const HookAnswer& answer) {
  constexpr Names<HookAnswer::Kind, 4> answer_words{{"", "allow", "ask", "deny"}};
  JsonObject output;
  output.string("hookEventName", "PreToolUse");
  if (answer.kind != HookAnswer::Kind::silence) {
    output.string("permissionDecision", answer_words[answer.kind]);
    output.string("permissionDecisionReason", answer.reason);
  }
  if (answer.arguments) output.raw("updatedInput", *answer.arguments);
  JsonObject whole;
  if (!answer.notice.empty()) whole.string("systemMessage", answer.notice);
  return whole.raw("hookSpecificOutput", output.take()).take();
}

JsonObject decision_answer(const HookAnswer& answer) {
  const bool denies = answer.kind == HookAnswer::Kind::deny;
  JsonObject output;
  output.string("decision", denies ? "deny" : "allow");
  if (denies) output.string("reason", answer.reason);
  if (!answer.notice.empty()) output.string("systemMessage", answer.notice);
  return output;
}

std::string refusal_with_result(std::string_view decision, const std::string& text) {
  return JsonObject()
      .string("decision", decision)
      .string("reason", "The tool ran, and toolgate changed its result to this:\n" + text)
      .take();
}

std::string without_added_keys(const HookRequest& request, Json arguments) {
  JsonObject own;
  for (const auto& [key, value] : arguments.members()) {
    if (std::ranges::count(request.added_keys, key) == 0) own.raw(key, value.raw());
  }
  return own.take();
}

Result<HookRequest> read_hook_request(Agent agent, Json input) {
  if (!input.is_object()) return fail("it is not an object");
  const HookDialect& dialect = adapter_of(agent).hook;
  const std::string named = input["hook_event_name"].text();
  const auto event = input["hook_event_name"].is_missing() ? HookEvent::call
                     : named.empty()                       ? std::nullopt
                                                           : dialect.events.find(named);
  if (!event)
    return fail(
        "\"hook_event_name\" is none that {} sends with a prompt, or before or after a tool",
        agent_names[agent]);
  const std::string_view result_key = event == HookEvent::failure ? "error" : dialect.result_key;
  const bool has_result = event == HookEvent::result || event == HookEvent::failure;
  HookRequest request{.event = *event,
                      .session = input[dialect.session_key].text(),
                      .folder = input["cwd"].text(),
                      .tool = input[dialect.tool_key].text(),
                      .arguments = input[dialect.arguments_key],
                      .result = has_result ? input[result_key] : Json(),
                      .input = input};
  if (event == HookEvent::prompt) return request;
  if (has_result && request.result.is_missing()) return fail("\"{}\" is missing", result_key);
  if (request.tool.empty()) return fail("\"{}\" is missing, or is not a name", dialect.tool_key);
  if (dialect.read_details) dialect.read_details(input, request);
  if (!request.arguments.is_object())
    return fail("\"{}\" is missing, or is not an object", dialect.arguments_key);
  if (!input["cwd"].is_missing() &&
      (!request.folder.starts_with('/') || request.folder.contains('\0')))
    return fail("\"cwd\" is not an absolute path");
  return request;
}

std::string plain_result_text(const HookRequest& request) {
  return request.result.text();
}

std::string hook_answer_text(Agent agent, const HookRequest& request, HookAnswer answer) {
  using enum HookAnswer::Kind;
  if (answer.kind == allow && !request.takes_allow) answer.kind = silence;
  if (answer.kind == silence && !answer.arguments && answer.notice.empty()) return "";
  return adapter_of(agent).hook.write_answer(answer);
}

}  // namespace toolgate::agents
