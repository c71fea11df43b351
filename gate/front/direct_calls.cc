#include "gate/front/direct_calls.h"

#include "agents/hook/answer.h"
#include "base/text.h"
#include "ruleset/engine/presets.h"
#include "tools/hosted_tools.h"

namespace toolgate {
namespace {

// The kinds of effect that the gate knows the tool to have, or null if it has no mapping.
std::string mapped_effects_json(const Settings& settings, const Identity& tool) {
  std::set<EffectKind> kinds;
  if (tool.source() == Source::builtin) {
    const auto mapping = builtin_mappings().find(tool.name());
    if (mapping == builtin_mappings().end()) return R"(["exec"])";
    for (const MappedArgument& argument : mapping->second) kinds.insert(argument.kind);
  } else if (const PluginSettings* plugin = find_plugin(settings, tool)) {
    if (plugin->effects.empty()) return "null";
    kinds = plugin->effects;
  } else {
    const ServerSettings* server = settings.server(tool.origin());
    if (server == nullptr || !server->effects.contains(tool.name())) return "null";
    kinds = server->effects.at(tool.name());
  }
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const EffectKind kind : kinds) names.emplace_back(name_of(kind));
  return json_string_array(names);
}

Task<mcp::Reply> list_directly(Gate& gate, Sender sender) {
  gate.policy().current();
  gate.fleet().want_all();
  co_await gate.fleet().all_started();
  const Policy& policy = *gate.policy().loaded();
  std::vector<std::string> tools;
  for (const CatalogEntry& tool : gate.tools().entries()) {
    if (sender == Sender::person || policy.judge_tool(tool.identity()).verdict != Verdict::deny)
      tools.push_back(listed_tool(policy, tool.identity(), tool.wire_name));
  }
  co_return JsonObject().raw("tools", json_array(tools)).take();
}

mcp::Reply wrong_request(std::string_view problem) {
  return mcp::rpc_error(mcp::ErrorCode::invalid_params, problem);
}

Task<mcp::Reply> call_directly(Gate& gate, Json params, Sender sender) {
  const std::string text = params["identity"].string().value_or("");
  const auto identity = Identity::parse(text);
  if (!identity) co_return wrong_request(format("{}: {}", visible(text), identity.error().message));
  if (identity->source() == Source::host || !params["arguments"].is_object()) {
    co_return wrong_request(
        "call runs a tool: mcp:SERVER:TOOL, builtin::TOOL or plugin:NAME:TOOL, with an object");
  }
  Call call{.identity = *identity,
            .arguments_text = std::string(params["arguments"].raw()),
            .server = is_hosted(*identity) ? "" : identity->origin(),
            .is_from_script = sender == Sender::script};

  // A tool that is denied outright is refused without starting its server.
  if (gate.policy().current()->judge_tool(*identity).verdict != Verdict::deny) {
    if (!is_hosted(*identity)) {
      gate.fleet().want(call.server);
      co_await gate.fleet().until_ready(call.server);
      const Fleet::Handle server = gate.fleet().find(call.server);
      if (!server)
        co_return wrong_request(format("no trusted policy declares [servers.{}]", call.server));
      if (server->state() == Upstream::State::down)
        co_return mcp::delivery_error(gate.secrets().mask(server->problem()));
    }
    if (gate.tools().by_identity(text) == nullptr) {
      co_return wrong_request(
          identity->source() == Source::builtin
              ? format("there is no tool {}; `builtins` in a trusted policy turns them on", text)
              : format("there is no tool {}; `toolgate tools` lists them", text));
    }
  }
  mcp::Reply reply = co_await gate.call_tool(call, Json(), nullptr);
  // A server's own complaint about its arguments is no wrong request to the gate.
  co_return reply ? std::move(reply) : mcp::delivery_error(reply.error().message());
}

Task<mcp::Reply> answer_relayed_hook(Gate& gate, Json params) {
  const auto agent = agent_names.find(params["agent"].string().value_or(""));
  if (!agent) co_return wrong_request("there is no such agent");
  const auto request = read_hook_request(*agent, params["input"]);
  if (!request) co_return wrong_request(request.error().message);
  const HookCircumstances circumstances{*agent, AgentPrompts::must_not_be_used,
                                        Duration(params["wait_ms"].integer().value_or(0)),
                                        gate.pipeline().session().id};
  auto answer = co_await answer_hook(gate.policy(), gate.secrets(), circumstances, *request);
  if (!answer) co_return mcp::delivery_error(answer.error().message);
  co_return JsonObject()
      .string("output", hook_answer_text(*agent, *request, std::move(*answer)))
      .take();
}

}  // namespace

std::string listed_tool(const Policy& policy, const Identity& tool, std::string_view name) {
  const JudgedEffect judged = policy.judge_tool(tool);
  return JsonObject()
      .string("identity", tool.text())
      .string("name", name)
      .string("verdict", name_of(judged.verdict))
      .string("rule", judged.rule)
      .raw("effects", mapped_effects_json(policy.settings(), tool))
      .take();
}

Task<mcp::Reply> answer_direct_request(Gate& gate, const mcp::Request& request, Sender sender) {
  if (request.method == call_method) return call_directly(gate, request.params(), sender);
  if (request.method == tools_method) return list_directly(gate, sender);
  if (request.method == hook_method) return answer_relayed_hook(gate, request.params());
  return ready<mcp::Reply>(mcp::rpc_error(mcp::ErrorCode::method_not_found,
                                          format("a script can only call and list tools")));
}

}  // namespace toolgate
