// toolgate tools: starts the servers and lists all tools.
#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "cli/direct_request.h"
#include "cli/output.h"
#include "cli/wrapped_entries.h"
#include "gate/confine/script_door.h"
#include "gate/front/direct_calls.h"

namespace toolgate::cli {
namespace {

void print_tools(const std::vector<Json>& tools) {
  std::vector<std::vector<std::string>> rows{{"IDENTITY", "NAME", "VERDICT", "RULE", "EFFECTS"}};
  for (const Json tool : tools) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string_view key : {"identity", "name", "verdict", "rule"})
      row.push_back(tool[key].text());
    std::vector<std::string> effects;
    for (const Json kind : tool["effects"].elements()) effects.push_back(kind.text());
    row.push_back(tool["effects"].is_array() ? join(effects, ", ") : "not mapped");
  }
  print_table(rows);
}

}  // namespace

Result<int> tools_command(CommonOptions common, const WrapOptions& server) {
  auto wrapped = wrapped_server(server);
  TOOLGATE_CHECK(wrapped);
  common.workspace.wrapped = std::move(*wrapped);
  const rpc::Request request{.method = std::string(gate::tools_method)};
  const auto of_agents = common.workspace.wrapped || gate::has_outer_gate()
                             ? std::vector<std::string>()
                             : wrapped_tools(common.workspace);
  TOOLGATE_CHECK(of_agents);
  return run_direct_request(common, request, [&](Json result, bool has_trouble) {
    std::vector<Json> tools = result["tools"].elements();
    const auto identity_of = [](Json tool) { return tool["identity"].raw(); };
    std::set<std::string_view> declared;
    std::ranges::transform(tools, std::inserter(declared, declared.end()), identity_of);
    for (const std::string& tool : *of_agents) {
      if (!declared.contains(identity_of(Json::trusted(tool))))
        tools.push_back(Json::trusted(tool));
    }
    if (common.json) {
      print(format(R"({{"tools":[{}]}})", join(tools | std::views::transform(&Json::raw), ",")));
    } else if (!tools.empty()) {
      print_tools(tools);
    }
    if (tools.empty() && !has_trouble && !common.workspace.wrapped) {
      warn(
          "no trusted policy has a [servers.NAME] table with a command or a URL, `builtins` or a "
          "plugin, and no agent's server has listed tools here; to try a server, name it as "
          "`serve` does: toolgate tools --name fs -- CMD");
    }
    return has_trouble ? 1 : 0;
  });
}

}  // namespace toolgate::cli
