#include "lsp/panel_tools.h"

#include <algorithm>
#include <map>
#include <set>

#include "agents/wiring/configured_servers.h"

namespace toolgate::lsp {
namespace {

constexpr std::string_view unstarted_remark = "its tools show once a gate has started it";

std::string origin_pattern(Source source, const std::string& origin) {
  return format("{}:{}", name_of(source), escape_segment(origin));
}

std::string remark_on(const ServerSettings& server, bool has_tools) {
  if (!server.pin) return "its tools are not pinned, so they are not known here";
  if (!has_tools) return std::string(unstarted_remark);
  if (server.is_remote()) return "remote server";
  return server.sandboxed ? "server" : "server, not sandboxed";
}

// The names that the agents' and editors' own entries give to `serve --name`.
std::set<std::string> wrapped_names(const state::Workspace& workspace) {
  std::set<std::string> names;
  for (const agents::McpClient* client : agents::all_clients()) {
    for (const agents::ConfiguredServer& server :
         agents::declared_servers(*client, workspace).in_use) {
      const auto end = std::ranges::find(server.command, "--");
      const auto flag = std::find(server.command.begin(), end, "--name");
      if (server.is_gated() && end - flag > 1) names.insert(flag[1]);
    }
  }
  return names;
}

}  // namespace

Result<std::vector<ToolGroup>> tool_groups(const state::LivePolicy& policy) {
  const Settings& settings = policy.loaded()->settings();
  std::vector<ToolGroup> groups;
  for (const std::string_view name : builtin_tools) {
    if (!settings.builtins.contains(std::string(name))) continue;
    if (groups.empty())
      groups.push_back({"Built-in", "builtin", "paths and commands are judged too"});
    groups.back().tools.emplace_back(Source::builtin, "", std::string(name));
  }
  for (const auto& [identity, plugin] : settings.plugins) {
    std::string pattern = origin_pattern(Source::plugin, plugin.plugin);
    if (groups.empty() || groups.back().pattern != pattern)
      groups.push_back({.name = plugin.plugin, .pattern = std::move(pattern), .remark = "plugin"});
    groups.back().tools.emplace_back(Source::plugin, plugin.plugin, plugin.tool);
  }

  const auto pins = policy.workspace().store.pins(policy.workspace().project.key);
  TOOLGATE_CHECK(pins);
  std::map<std::string, std::vector<Identity>> pinned;
  for (const state::Pin& pin : *pins) {
    if (pin.is_of_tool()) pinned[pin.server].emplace_back(Source::mcp, pin.server, pin.tool);
  }
  for (const ServerSettings& server : settings.servers) {
    std::vector<Identity>& tools = pinned[server.name];
    if (!server.pin) tools.clear();
    groups.push_back({.name = server.name,
                      .pattern = origin_pattern(Source::mcp, server.name),
                      .remark = remark_on(server, !tools.empty()),
                      .tools = std::move(tools)});
  }
  const std::set<std::string> wrapped = wrapped_names(policy.workspace());
  for (const std::string& name : wrapped) pinned.try_emplace(name);
  for (auto& [name, tools] : pinned) {
    if (settings.server(name) != nullptr) continue;
    // Its entry may be in a file that is not known here, or gone.
    std::string remark =
        wrapped.contains(name) ? "wrapped server" : "server that a gate has run here";
    if (tools.empty()) remark = unstarted_remark;
    groups.push_back(
        {name, origin_pattern(Source::mcp, name), std::move(remark), std::move(tools)});
  }
  return groups;
}

std::string tool_groups_json(const std::vector<ToolGroup>& groups, const Policy& policy) {
  std::vector<std::string> objects;
  for (const ToolGroup& group : groups) {
    std::vector<std::string> tools;
    for (const Identity& tool : group.tools) {
      const JudgedEffect judged = policy.judge_tool(tool);
      tools.push_back(JsonObject()
                          .string("name", tool.name())
                          .string("pattern", tool.text())
                          .string("verdict", name_of(judged.verdict))
                          .string("rule", judged.rule.text())
                          .string("reason", judged.reason)
                          .take());
    }
    objects.push_back(JsonObject()
                          .string("name", group.name)
                          .string("pattern", group.pattern)
                          .string("remark", group.remark)
                          .raw("tools", json_array(tools))
                          .take());
  }
  return json_array(objects);
}

Result<std::vector<Identity>> tools_of_row(const std::vector<ToolGroup>& groups,
                                           const std::string& pattern) {
  for (const ToolGroup& group : groups) {
    if (group.pattern == pattern) return group.tools;
    const auto tool = std::ranges::find(group.tools, pattern, &Identity::text);
    if (tool != group.tools.end()) return std::vector{*tool};
  }
  return fail("this project has no server, plugin or tool {}", json_quote(pattern));
}

std::string overruling(const Policy& policy, const std::vector<Identity>& tools, Verdict chosen) {
  std::string first;
  std::size_t count = 0;
  for (const Identity& tool : tools) {
    const JudgedEffect judged = policy.judge_tool(tool);
    if (judged.verdict == chosen || ++count > 1) continue;
    first = format("{} is still at {} ({}: {})", tool.text(), name_of(judged.verdict),
                   judged.rule.text(), judged.reason);
  }
  if (count == 0) return "";
  return format("{}{}. Deny beats ask, and ask beats allow.", first,
                count > 1 ? format(", and {} more differ", count - 1) : "");
}

}  // namespace toolgate::lsp
