#include "cli/wrapped_tools.h"

#include <algorithm>
#include <set>

#include "agents/wiring/configured_servers.h"
#include "base/text.h"
#include "cli/output.h"
#include "gate/front/direct_calls.h"
#include "state/workspace/live_policy.h"
#include "state/workspace/server_command.h"

namespace toolgate::cli {
namespace {

// Nothing for the gate's own entry, which serves what the policy declares.
std::optional<WrappedServer> wrapped_by(const agents::ConfiguredServer& entry) {
  const auto dashes = std::ranges::find(entry.command, "--");
  const auto value_of = [&](std::string_view flag) -> std::string {
    const auto found = std::find(entry.command.begin(), dashes, flag);
    return dashes - found > 1 ? found[1] : "";
  };
  WrappedServer server{.name = value_of("--name"), .url = value_of("--url")};
  if (dashes != entry.command.end()) server.command.assign(dashes + 1, entry.command.end());
  if (server.name.empty() && !server.command.empty())
    server.name = state::default_server_name(server.command);
  if (server.name.empty()) return std::nullopt;
  return server;
}

}  // namespace

Result<std::vector<std::string>> wrapped_tools(const state::WorkspaceOptions& options) {
  const auto workspace = state::open_workspace(options);
  TOOLGATE_CHECK(workspace);
  const auto pins = workspace->store.pins(workspace->project.key);
  TOOLGATE_CHECK(pins);
  std::vector<std::string> tools;
  std::set<std::string> seen;
  for (const agents::McpClient* client : agents::installed_clients(*workspace)) {
    if (!options.agent.empty() && options.agent != client->name) continue;
    for (const agents::ConfiguredServer& entry :
         agents::declared_servers(*client, *workspace).in_use) {
      state::WorkspaceOptions own = options;
      if (entry.is_gated()) own.wrapped = wrapped_by(entry);
      if (!own.wrapped || !seen.insert(own.wrapped->name).second) continue;
      const auto policy = state::LivePolicy::load(own);
      TOOLGATE_CHECK(policy);
      const std::size_t before = tools.size();
      for (const state::Pin& pin : *pins) {
        if (pin.server != own.wrapped->name || !pin.is_of_tool()) continue;
        tools.push_back(gate::listed_tool(*(*policy)->loaded(),
                                          Identity(Source::mcp, pin.server, pin.tool), pin.tool));
      }
      if (tools.size() > before) continue;
      warn(format("{} has \"{}\" behind the gate, but it has listed no tools in this project yet",
                  client->name, visible(own.wrapped->name)));
    }
  }
  return tools;
}

}  // namespace toolgate::cli
