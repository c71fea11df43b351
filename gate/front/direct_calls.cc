#include "gate/front/direct_calls.h"

#include "base/text.h"
#include "ruleset/engine/presets.h"

namespace toolgate::gate {
namespace {

// The kinds of effect that the gate knows the tool to have, or null if it has no mapping.
std::string mapped_effects_json(const Settings& settings, const Identity& tool) {
  std::set<EffectKind> kinds;
  if (tool.source() == Source::builtin) {
    const auto mapping = builtin_mappings().find(tool.name());
    if (mapping == builtin_mappings().end()) return R"(["exec"])";
    for (const MappedArgument& argument : mapping->second) kinds.insert(argument.kind);
  } else if (const PluginSettings* plugin = settings.plugin(tool.text())) {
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

Task<rpc::Reply> list_directly(Toolbox& toolbox, Origin origin) {
  co_await toolbox.gate().catch_up();
  toolbox.fleet().want_all();
  co_await toolbox.fleet().all_started();
  co_await toolbox.store_pins();
  const Policy& policy = *toolbox.gate().policy();
  std::vector<std::string> tools;
  for (const CatalogEntry& tool : toolbox.catalog().entries()) {
    if (std::holds_alternative<FromTerminal>(origin) ||
        policy.judge_tool(tool.identity()).verdict != Verdict::deny)
      tools.push_back(listed_tool(policy, tool.identity(), tool.wire_name));
  }
  co_return JsonObject().raw("tools", json_array(tools)).take();
}

rpc::Reply wrong_request(std::string_view problem) {
  return rpc::rpc_error(rpc::ErrorCode::invalid_params, problem);
}

Task<rpc::Reply> call_directly(Toolbox& toolbox, Json params, Origin origin) {
  const std::string text = params["identity"].text();
  const auto identity = Identity::parse(text);
  if (!identity) co_return wrong_request(format("{}: {}", visible(text), identity.error().message));
  if (identity->source() == Source::host || !params["arguments"].is_object()) {
    co_return wrong_request(
        "call runs a tool: mcp:SERVER:TOOL, builtin::TOOL or plugin:NAME:TOOL, with an object");
  }
  Call call{.identity = *identity,
            .arguments_text = std::string(params["arguments"].raw()),
            .server = is_hosted(*identity) ? "" : identity->origin(),
            .origin = std::move(origin)};

  co_await toolbox.gate().catch_up();
  // A tool that is denied outright is refused without starting its server.
  if (toolbox.gate().policy()->judge_tool(*identity).verdict != Verdict::deny) {
    if (!is_hosted(*identity)) {
      toolbox.fleet().want(call.server);
      co_await toolbox.fleet().until_ready(call.server);
      const Fleet::Handle server = toolbox.fleet().find(call.server);
      if (!server)
        co_return wrong_request(format("no trusted policy declares [servers.{}]", call.server));
      if (server->state() == Upstream::State::down)
        co_return rpc::delivery_error(toolbox.gate().secrets().mask(server->problem()));
    }
    if (toolbox.catalog().by_identity(text) == nullptr) {
      co_return wrong_request(
          identity->source() == Source::builtin
              ? format("there is no tool {}; `builtins` in a trusted policy turns them on", text)
              : format("there is no tool {}; `toolgate tools` lists them", text));
    }
  }
  rpc::Reply reply = co_await toolbox.call_tool(call, Json(), nullptr);
  // A server's own complaint about its arguments is no wrong request to the gate.
  co_return reply ? std::move(reply) : rpc::delivery_error(reply.error().message());
}

}  // namespace

std::string listed_tool(const Policy& policy, const Identity& tool, std::string_view name) {
  const JudgedEffect judged = policy.judge_tool(tool);
  return JsonObject()
      .string("identity", tool.text())
      .string("name", name)
      .string("verdict", name_of(judged.verdict))
      .string("rule", judged.rule.text())
      .raw("effects", mapped_effects_json(policy.settings(), tool))
      .take();
}

Task<rpc::Reply> answer_direct_request(Toolbox& toolbox, const rpc::Request& request,
                                       Origin origin) {
  if (request.method == call_method)
    return call_directly(toolbox, request.params(), std::move(origin));
  if (request.method == tools_method) return list_directly(toolbox, std::move(origin));
  return ready<rpc::Reply>(rpc::rpc_error(rpc::ErrorCode::method_not_found,
                                          format("a script can only call and list tools")));
}

}  // namespace toolgate::gate
