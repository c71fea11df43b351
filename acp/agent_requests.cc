#include "acp/agent_requests.h"

#include <algorithm>

#include "acp/session_servers.h"
#include "acp/tool_calls.h"
#include "agents/adapter.h"
#include "agents/hook/answer.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate::acp {
namespace {

using agents::HookAnswer;
using agents::LeftToAgent;

constexpr std::string_view permission_method = "session/request_permission";
constexpr std::string_view terminal_method = "terminal/create";

// Nothing if the agent offers no such option.
std::optional<std::string> choosing(Json options, std::string_view kind) {
  for (const Json option : options.elements()) {
    if (option["kind"].string() != kind || option["optionId"].is_missing()) continue;
    JsonObject outcome;
    outcome.string("outcome", "selected").raw("optionId", option["optionId"].raw());
    return JsonObject().raw("outcome", outcome.take()).take();
  }
  return std::nullopt;
}

constexpr std::string_view cancelled_outcome = R"({"outcome":{"outcome":"cancelled"}})";

// The second version can also ask about a bare command.
std::string tool_call_in(Json params) {
  const Json subject = params["subject"];
  const Json call = params["toolCall"].is_object() ? params["toolCall"] : subject["toolCall"];
  if (call.is_object()) return std::string(call.raw());
  if (subject["type"].string() != "command") return "";
  return JsonObject()
      .string("toolCallId", subject["toolCallId"].text())
      .string("kind", "execute")
      .raw("rawInput", subject.raw())
      .take();
}

class RequestJudge {
 public:
  RequestJudge(Json params, Station& station, Conversation& conversation, const AgentTraits& traits)
      : params_(params), station_(station), conversation_(conversation), traits_(traits) {}

  Task<Handling> permission() {
    const std::string asked = tool_call_in(params_);
    if (asked.empty()) co_return passed();
    const Json told = Json::trusted(asked);
    const bool is_shown = conversation_.knows_call(told["toolCallId"].text());
    const std::string known = conversation_.update_call(told);
    const std::optional<bool> is_allowed = co_await verdict_on(Json::trusted(known));
    if (conversation_.is_cancelled) co_return Handling{std::string(cancelled_outcome)};
    if (!is_allowed) co_return passed();
    const auto chosen = choosing(params_["options"], *is_allowed ? "allow_once" : "reject_once");
    if (*is_allowed && !chosen) co_return passed();
    Handling handling{chosen.value_or(std::string(cancelled_outcome))};
    // The agent takes it that the editor now knows of the call.
    if (!is_shown && params_["toolCall"].is_object())
      handling.update = told.with("sessionUpdate", R"("tool_call")");
    if (!handling.update.empty() && !told["title"].string())
      handling.update = Json::trusted(handling.update).with("title", R"("")");
    co_return handling;
  }

  Task<Handling> file(bool writes) {
    const auto path = params_.unambiguous("path");
    if (!path || !path->string()) co_return refused("\"path\" must be one text");
    JsonObject arguments;
    arguments.raw("path", path->raw());
    if (writes) arguments.string("content", params_["content"].text());
    gate::Call call = acp_call(writes ? "write" : "read", arguments.take());
    const HookAnswer answer = co_await judge(std::move(call), LeftToAgent::unspoken);
    if (answer.kind == HookAnswer::Kind::deny) co_return refused(answer.reason);
    Handling handling = passed();
    const std::string rewritten = answer.arguments.value_or("{}");
    for (const auto& [key, value] : Json::trusted(rewritten).members())
      handling.params = Json::trusted(handling.params).with(key, value.raw());
    co_return handling;
  }

  // Its variables travel under other names, so that none acts on the gate that starts it.
  Task<Handling> terminal() {
    const state::Workspace& workspace = station_.gate().workspace();
    std::string line = terminal_line(params_);
    const std::string folder = params_["cwd"].string().value_or(workspace.project.working_folder);
    std::vector<std::string> words = own_command("run", workspace);
    std::vector<std::string> names;
    std::vector<std::string> carried;
    for (const Json variable : params_["env"].elements()) {
      if (!variable.is_object()) continue;
      const std::string carrier = format("TOOLGATE_VARIABLE_{}", carried.size());
      names.push_back(variable["name"].text());
      words.push_back(format("--env-from={}={}", names.back(), carrier));
      carried.push_back(variable.with("name", json_quote(carrier)));
    }
    JsonObject arguments;
    arguments.string("command", line).string("cwd", folder);
    if (!names.empty()) arguments.raw("variables", json_string_array(names));
    gate::Call call = acp_call("execute", arguments.take());
    const HookAnswer answer = co_await judge(std::move(call), LeftToAgent::what_is_held);
    if (answer.kind == HookAnswer::Kind::deny) co_return refused(answer.reason);
    if (answer.arguments) line = Json::trusted(*answer.arguments)["command"].text();
    conversation_.has_terminal = true;

    words.insert(words.end(), {"--", "bash", "-c", line});
    JsonObject params;
    params.string("sessionId", conversation_.id).string("command", words.front());
    params.raw("args", json_string_array({words.begin() + 1, words.end()})).string("cwd", folder);
    params.raw("env", json_array(carried));
    for (const std::string_view key : {"outputByteLimit", "_meta"}) {
      if (!params_[key].is_missing()) params.raw(key, params_[key].raw());
    }
    co_return Handling{.params = params.take()};
  }

 private:
  Handling passed() const { return {.params = std::string(params_.raw())}; }
  static Handling refused(std::string_view why) {
    return {rpc_error(rpc::ErrorCode::refused, why)};
  }

  bool is_for_gated_server(Json tool_call) const {
    if (!traits_.agent || tool_call["kind"].string().value_or("other") != "other") return false;
    const agents::AgentAdapter& adapter = agents::adapter_of(*traits_.agent);
    if (adapter.acp.server_of != nullptr)
      return conversation_.gated_servers.contains(adapter.acp.server_of(tool_call));
    const std::string title = tool_call["title"].text();
    return std::ranges::any_of(conversation_.gated_servers, [&](const std::string& server) {
      return title.starts_with(
          format("{}{}{}", adapter.hook.mcp_prefix, server, adapter.hook.mcp_separator));
    });
  }

  // Nothing if the person is to be asked as the agent asks.
  Task<std::optional<bool>> verdict_on(Json tool_call) {
    if (is_for_gated_server(tool_call)) co_return true;
    std::optional<DescribedCall> described = described_call(tool_call);
    if (!described) co_return std::nullopt;
    gate::Call& call = described->call;
    const bool is_judged_later = traits_.has_gates_shell && call.identity.name() == "execute";
    if (described->is_partial || is_judged_later) {
      gate::Gate& gate = station_.gate();
      co_await gate.catch_up();
      if (gate.policy()->decide(call.identity, call.arguments()).verdict != Verdict::deny)
        co_return is_judged_later ? std::optional(true) : std::nullopt;
    }
    const HookAnswer answer = co_await judge(std::move(call), LeftToAgent::nothing);
    if (answer.kind == HookAnswer::Kind::deny) log_line(answer.reason);
    // The agent would not run what a hook has made of the call.
    co_return answer.kind != HookAnswer::Kind::deny && !answer.arguments;
  }

  Task<HookAnswer> judge(gate::Call call, LeftToAgent left) {
    const bool is_permission = left == LeftToAgent::nothing;
    const bool changes_files = call.identity.name() != "read" && left != LeftToAgent::what_is_held;
    agents::HookCircumstances circumstances{
        .prompts = agents::AgentPrompts::must_not_be_used,
        .longest_wait = Duration::max(),
        .hold = left == LeftToAgent::what_is_held ? station_.hold() : Hold{.is_sandboxed = false},
        .left = left,
        .keeps_files =
            !traits_.has_hook && changes_files &&
            conversation_.keep(call.arguments()["path"].string().value_or(call.arguments_text))};
    using Use = Conversation::Use;
    const auto use = is_permission                    ? Use::permission
                     : call.identity.name() == "read" ? Use::any
                                                      : Use::act;
    std::optional<std::string> text = call.arguments()["content"].string();
    if (text) text = station_.gate().secrets().mask(*text);
    std::vector<JudgedEffect> asks;
    circumstances.is_answered = [&](const JudgedEffect& ask) {
      asks.push_back(ask);
      return conversation_.answers(name_of(ask.kind), ask.target, use, text);
    };
    const std::string arguments = call.arguments_text;
    agents::HookRequest request{.session = conversation_.id,
                                .folder = station_.gate().workspace().project.working_folder,
                                .arguments = Json::trusted(arguments)};
    agents::HookedCall hooked{std::move(call)};
    co_await station_.gate().catch_up();
    agents::HookOutcome outcome = co_await agents::answer_for_call(
        station_.gate(), std::move(circumstances), std::move(request), std::move(hooked));
    conversation_.spend(asks, use);
    co_return std::move(outcome.answer);
  }

  Json params_;
  Station& station_;
  Conversation& conversation_;
  const AgentTraits& traits_;
};

}  // namespace

bool is_judged(std::string_view method) {
  return method == permission_method || method == terminal_method || method.starts_with("fs/");
}

Task<Handling> judge_request(std::string method, std::string params, Station& station,
                             Conversation& conversation, const AgentTraits& traits) {
  RequestJudge judge(Json::trusted(params), station, conversation, traits);
  if (method == permission_method) co_return co_await judge.permission();
  if (method == terminal_method) co_return co_await judge.terminal();
  if (method == "fs/read_text_file") co_return co_await judge.file(false);
  if (method == "fs/write_text_file") co_return co_await judge.file(true);
  co_return Handling{rpc_error(rpc::ErrorCode::method_not_found,
                               format("toolgate does not know {}", visible(cut(method, 100))))};
}

}  // namespace toolgate::acp
