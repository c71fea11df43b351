// toolgate tools: starts the servers and lists all tools.
#include "base/text.h"
#include "gate/cli/direct_request.h"
#include "gate/cli/output.h"
#include "gate/proxy/direct_calls.h"

namespace toolgate {
namespace {

void print_tools(const std::vector<Json>& tools) {
  std::vector<std::vector<std::string>> rows{{"IDENTITY", "NAME", "VERDICT", "RULE", "EFFECTS"}};
  for (const Json tool : tools) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string_view key : {"identity", "name", "verdict", "rule"})
      row.push_back(tool[key].string().value_or(""));
    std::vector<std::string> effects;
    for (const Json kind : tool["effects"].elements())
      effects.push_back(kind.string().value_or(""));
    row.push_back(tool["effects"].is_array() ? join(effects, ", ") : "not mapped");
  }
  print_table(rows);
}

}  // namespace

Result<int> tools_command(const CommonOptions& common) {
  const mcp::Request request{.method = std::string(tools_method)};
  return run_direct_request(common, request, [&](Json result, bool has_trouble) {
    const std::vector<Json> tools = result["tools"].elements();
    if (common.json) {
      print(result.raw());
    } else if (!tools.empty()) {
      print_tools(tools);
    }
    if (tools.empty() && !has_trouble)
      warn("no trusted policy declares a server under [servers.NAME], `builtins` or a plugin");
    return has_trouble ? 1 : 0;
  });
}

}  // namespace toolgate
