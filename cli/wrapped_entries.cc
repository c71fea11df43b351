#include "cli/wrapped_entries.h"

#include <algorithm>
#include <set>

#include "agents/wiring/configured_servers.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/wrapped_server.h"
#include "gate/front/direct_calls.h"
#include "state/workspace/live_policy.h"
#include "state/workspace/server_command.h"

namespace toolgate::cli {
namespace {

std::vector<std::string> values_of_flag(const agents::ConfiguredServer& entry,
                                        std::string_view flag) {
  std::vector<std::string> values;
  const auto dashes = std::ranges::find(entry.command, "--");
  for (auto word = entry.command.begin(); dashes - word > 1; ++word) {
    if (*word == flag) values.push_back(word[1]);
  }
  return values;
}

std::string value_of_flag(const agents::ConfiguredServer& entry, std::string_view flag) {
  const std::vector<std::string> values = values_of_flag(entry, flag);
  return values.empty() ? "" : values.front();
}

// Nothing for the gate's own entry, which serves what the policy declares.
std::optional<WrappedServer> wrapped_by(const agents::ConfiguredServer& entry) {
  const auto dashes = std::ranges::find(entry.command, "--");
  WrappedServer server{.name = value_of_flag(entry, "--name"),
                       .url = value_of_flag(entry, "--url")};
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

Result<ServerSettings> remote_settings(const agents::ConfiguredServer& entry,
                                       const state::Workspace& workspace) {
  const auto expanded = [&](const std::string& text) {
    return agents::expand_as_client(entry, text, workspace);
  };
  const auto variable = [&](const std::string& name) {
    return entry.env.contains(name) ? expanded(entry.env.at(name)) : environment_variable(name);
  };
  WrapOptions flags{.url = expanded(value_of_flag(entry, "--url")),
                    .oauth = mapped(values_of_flag(entry, "--oauth"), expanded),
                    .name = value_of_flag(entry, "--name")};
  if (flags.url.empty()) flags.url = variable(value_of_flag(entry, "--url-from"));
  for (const std::string& pair : values_of_flag(entry, "--oauth-from")) {
    const std::size_t name = pair.find('=') + 1;
    flags.oauth.push_back(pair.substr(0, name) + variable(pair.substr(name)));
  }
  const auto wrapped = wrapped_server(flags);
  TOOLGATE_CHECK(wrapped);
  state::WorkspaceOptions options = workspace.options;
  options.wrapped = *wrapped;
  const std::string name = wrapped->value_or(WrappedServer()).name;
  const auto policy = state::LivePolicy::load(std::move(options));
  TOOLGATE_CHECK(policy);
  const ServerSettings* settings = (*policy)->loaded()->settings().server(name);
  if (settings == nullptr) return fail("the entry of {} has no URL", visible(entry.name));
  return *settings;
}

std::optional<agents::ConfiguredServer> wrapped_remote_named(const std::string& name,
                                                             const state::Workspace& workspace) {
  std::optional<agents::ConfiguredServer> found;
  for (const agents::McpClient* client : agents::installed_clients(workspace)) {
    const std::string& agent = workspace.options.agent;
    if (!agent.empty() && agent != client->name) continue;
    for (agents::ConfiguredServer& entry : agents::declared_servers(*client, workspace).in_use) {
      if (!entry.is_gated() || value_of_flag(entry, "--name") != name ||
          (value_of_flag(entry, "--url") + value_of_flag(entry, "--url-from")).empty())
        continue;
      if (!found || found->scope == agents::ConfigScope::project) found = std::move(entry);
    }
  }
  return found;
}

}  // namespace toolgate::cli
