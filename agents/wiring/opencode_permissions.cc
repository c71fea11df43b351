#include "agents/wiring/opencode_permissions.h"

#include <algorithm>
#include <ranges>

#include "agents/rules/wildcards.h"
#include "agents/wiring/mcp_clients.h"

namespace toolgate {

OpencodePermissions opencode_permissions_in(Json permission, const std::string& file) {
  if (const auto word = permission.string()) return {{"*", *word, file}};
  OpencodePermissions rules;
  for (const auto& [key, action] : permission.members())
    rules.push_back({key, action.string().value_or(""), file});
  return rules;
}

OpencodePermissions opencode_permissions(const Workspace& workspace) {
  OpencodePermissions rules;
  for (const ConfigFile& file : server_files(McpClient::opencode, workspace)) {
    const SettingsFile settings = settings_or_none(file.path);
    std::ranges::move(opencode_permissions_in(settings.at({"permission"}), file.path),
                      std::back_inserter(rules));
  }
  return rules;
}

const OpencodePermission* last_permission(const OpencodePermissions& rules, std::string_view tool) {
  for (const OpencodePermission& rule : std::views::reverse(rules)) {
    if (wildcard_matches(rule.key, tool)) return &rule;
  }
  return nullptr;
}

std::string file_that_permits(std::string_view tool, const Workspace& workspace) {
  OpencodePermissions merged;
  for (const OpencodePermission& rule : opencode_permissions(workspace)) {
    // A key keeps the place where it first stood.
    const auto earlier = std::ranges::find(merged, rule.key, &OpencodePermission::key);
    (earlier == merged.end() ? merged.emplace_back() : *earlier) = rule;
  }
  const OpencodePermission* last = last_permission(merged, tool);
  if (last == nullptr) return user_settings_path(Agent::opencode, workspace);
  if (last->action != "deny") return last->file;
  for (const ConfigFile& file : server_files(McpClient::opencode, workspace)) {
    const SettingsFile settings = settings_or_none(file.path);
    for (const auto& [name, agent] : settings.at({"agent"}).members()) {
      const OpencodePermissions own = opencode_permissions_in(agent["permission"], file.path);
      const OpencodePermission* rule = last_permission(own, tool);
      if (rule != nullptr && rule->action != "deny") return file.path;
    }
  }
  return "";
}

}  // namespace toolgate
