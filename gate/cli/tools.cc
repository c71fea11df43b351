// toolgate tools: starts the servers and lists what they offer.
#include "gate/cli/commands.h"
#include "gate/cli/common.h"
#include "gate/cli/output.h"
#include "gate/proxy/gate.h"

namespace toolgate {
namespace {

Task<int> list_tools(Gate& gate, bool json) {
  gate.fleet().start({});
  co_await gate.fleet().all_started();
  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows{{"IDENTITY", "NAME", "VERDICT", "RULE"}};
  for (const CatalogEntry& tool : gate.fleet().tools().entries()) {
    const JudgedEffect judged = gate.policy().loaded()->judge_tool(tool.identity());
    const std::string verdict(name_of(judged.verdict));
    rows.push_back({tool.identity().text(), tool.wire_name, verdict, judged.rule});
    objects.push_back(JsonObject()
                          .string("identity", tool.identity().text())
                          .string("name", tool.wire_name)
                          .string("verdict", verdict)
                          .string("rule", judged.rule)
                          .take());
  }
  if (json) {
    print(JsonObject().raw("tools", json_array(objects)).take());
  } else if (!objects.empty()) {
    print_table(rows);
  }
  if (gate.fleet().servers().empty())
    warn("no trusted policy declares a server under [servers.NAME]");
  co_return gate.fleet().notices().empty() ? 0 : 1;
}

}  // namespace

Result<int> tools_command(const CommonOptions& common) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  NoAgent no_agent;
  Gate gate(std::move(*policy), no_agent);
  const int status = run_until_signal(list_tools(gate, common.json));
  run_to_end(gate.fleet().stop());
  return status;
}

}  // namespace toolgate
