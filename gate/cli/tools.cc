// toolgate tools: starts the servers and lists what they offer.
#include "base/text.h"
#include "gate/cli/commands.h"
#include "gate/cli/common.h"
#include "gate/cli/output.h"
#include "gate/proxy/gate.h"

namespace toolgate {
namespace {

// The kinds of effect that the gate knows the tool to have. Nothing if it has no mapping.
std::optional<std::vector<std::string>> mapped_effects(const Settings& settings,
                                                       const Identity& tool) {
  const ServerSettings* server = settings.server(tool.origin());
  if (server == nullptr || !server->effects.contains(tool.name())) return std::nullopt;
  std::vector<std::string> kinds;
  for (const EffectKind kind : server->effects.at(tool.name())) kinds.emplace_back(name_of(kind));
  return kinds;
}

Task<int> list_tools(Gate& gate, bool json) {
  gate.fleet().start({});
  co_await gate.fleet().all_started();
  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows{{"IDENTITY", "NAME", "VERDICT", "RULE", "EFFECTS"}};
  for (const CatalogEntry& tool : gate.fleet().tools().entries()) {
    const JudgedEffect judged = gate.policy().loaded()->judge_tool(tool.identity());
    const std::string verdict(name_of(judged.verdict));
    const auto effects = mapped_effects(gate.policy().loaded()->settings(), tool.identity());
    rows.push_back({tool.identity().text(), tool.wire_name, verdict, judged.rule,
                    effects ? join(*effects, ", ") : "not mapped"});
    objects.push_back(JsonObject()
                          .string("identity", tool.identity().text())
                          .string("name", tool.wire_name)
                          .string("verdict", verdict)
                          .string("rule", judged.rule)
                          .raw("effects", effects ? json_string_array(*effects) : "null")
                          .take());
  }
  if (json) {
    print(JsonObject().raw("tools", json_array(objects)).take());
  } else if (!objects.empty()) {
    print_table(rows);
  }
  if (gate.fleet().servers().empty())
    warn("no trusted policy declares a server under [servers.NAME]");
  co_return gate.fleet().servers().empty() || gate.fleet().notices().empty() ? 0 : 1;
}

}  // namespace

Result<int> tools_command(const CommonOptions& common) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  NoAgent no_agent;
  Gate gate(std::move(*policy), no_agent);
  return run_until_signal(list_tools(gate, common.json), gate.fleet().stop());
}

}  // namespace toolgate
