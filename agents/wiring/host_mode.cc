#include "agents/wiring/host_mode.h"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "agents/wiring/configured_servers.h"
#include "agents/wiring/mcp_clients.h"
#include "agents/wiring/opencode_permissions.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate {
namespace {

constexpr std::string_view claudes_own_tools[] = {"Bash",         "Monitor",  "Read", "Write",
                                                  "Edit",         "Glob",     "Grep", "WebFetch",
                                                  "NotebookEdit", "WebSearch"};

struct OwnToolSwitch {
  Agent agent;
  std::string_view key;
  std::string_view off;
};

// Codex has none for apply_patch, which the hook goes on checking.
constexpr OwnToolSwitch own_tool_switches[] = {
    {Agent::codex, "web_search", R"("disabled")"},
    {Agent::codex, "features.shell_tool", "false"},
    {Agent::codex, "features.view_image", "false"},
};

constexpr std::string_view opencodes_own_tools[] = {"bash", "read", "edit",     "list",
                                                    "glob", "grep", "webfetch", "websearch"};
// A key for the tools of a server called "external" would match the first.
constexpr std::string_view opencodes_joined_keys[] = {"external_directory", "doom_loop",
                                                      "plan_enter", "plan_exit"};

constexpr std::string_view gemini_host_policy =
    R"(# Written by `toolgate init --host`, and removed by `toolgate init --undo`.
[[rule]]
toolName = [
  "run_shell_command", "read_file", "read_many_files", "write_file", "replace", "list_directory",
  "glob", "grep_search", "web_fetch", "google_web_search",
]
decision = "deny"
priority = 999
)";

// One word there stands for a table with that word for every tool.
void make_permission_table(const SettingsFile& settings, WiringChange& change) {
  const Json word = settings.at({"permission"});
  if (!word.string() || change.edits.empty()) return;
  change.edits.insert(
      change.edits.begin(),
      {SettingsEdit::Kind::set, {"permission"}, {JsonObject().raw("*", word.raw()).take()}});
}

void deny_opencodes_tools(const SettingsFile& settings, WiringChange& change) {
  const OpencodePermissions rules = opencode_permissions_in(settings.at({"permission"}), "");
  for (const std::string_view tool : opencodes_own_tools) {
    const KeyPath key{"permission", std::string(tool)};
    const Json own = settings.at(key);
    const OpencodePermission* last = last_permission(rules, tool);
    const bool is_overridden = !own.is_missing() && last->key != tool && last->action != "deny";
    if (is_overridden) change.edits.push_back({SettingsEdit::Kind::remove, key, {}, 0});
    if (is_overridden || own.string() != "deny")
      change.edits.push_back({SettingsEdit::Kind::set, key, {R"("deny")"}});
  }
  make_permission_table(settings, change);
}

std::string opencode_prefix(std::string server) {
  RE2::GlobalReplace(&server, "[^A-Za-z0-9_-]", "_");
  return server + '_';
}

// Whether an allow for all that starts with `prefix` might lift another file's rule.
bool may_lift_rule(const OpencodePermission& rule, const std::string& prefix) {
  if (rule.action == "allow" || (rule.key == "*" && rule.action == "ask")) return false;
  const std::string lead = rule.key.substr(0, rule.key.find_first_of("*?"));
  return lead.starts_with(prefix) || (lead != rule.key && prefix.starts_with(lead));
}

}  // namespace

Result<std::optional<WiringChange>> turn_own_tools_off(Agent agent, const Workspace& workspace) {
  WiringChange change{.file = user_settings_path(agent, workspace),
                      .summary = "turn its own file, shell and web tools off, in every project",
                      .client = std::string(agent_names[agent])};
  if (agent == Agent::gemini) {
    change.file = join_path(parent_path(change.file), "policies/toolgate-host.toml");
    change.content = gemini_host_policy;
    return path_exists(change.file) ? std::nullopt : std::optional(change);
  }
  const auto settings = SettingsFile::read(change.file);
  TOOLGATE_CHECK(settings);
  if (agent == Agent::claude) {
    SettingsEdit edit{SettingsEdit::Kind::insert, {"permissions", "deny"}};
    const std::vector<std::string> denied = json_strings(settings->at(edit.key));
    for (const std::string_view tool : claudes_own_tools) {
      if (std::ranges::count(denied, tool) == 0) edit.values.push_back(json_quote(tool));
    }
    if (!edit.values.empty()) change.edits.push_back(std::move(edit));
  }
  for (const OwnToolSwitch& one : own_tool_switches) {
    const auto parts = split(one.key, '.');
    const KeyPath key(parts.begin(), parts.end());
    if (one.agent == agent && settings->at(key).raw() != one.off)
      change.edits.push_back({SettingsEdit::Kind::set, key, {std::string(one.off)}});
  }
  if (agent == Agent::opencode) deny_opencodes_tools(*settings, change);
  return change.edits.empty() ? std::nullopt : std::optional(change);
}

std::string opencode_tools_left_on(const Workspace& workspace) {
  std::map<std::string, std::vector<std::string_view>> by_file;
  for (const std::string_view tool : opencodes_own_tools)
    by_file[file_that_permits(tool, workspace)].push_back(tool);
  by_file.erase("");
  std::vector<std::string> parts;
  parts.reserve(by_file.size());
  for (const auto& [file, tools] : by_file) {
    parts.push_back(
        format("{} by {}", join(tools, ", "), relative_path(file, workspace.project.root)));
  }
  return join(parts, "; ");
}

std::optional<WiringChange> turn_codex_terminals_off(const Workspace& workspace) {
  const std::string file = user_settings_path(Agent::codex, workspace);
  const KeyPath key{"features", "unified_exec_tty"};
  if (!settings_or_none(file).at(key).is_missing()) return std::nullopt;
  return WiringChange{
      .file = file,
      .summary =
          "set features.unified_exec_tty = false, since no hook sees what it types into a terminal",
      .client = std::string(agent_names[Agent::codex]),
      .edits = {{SettingsEdit::Kind::set, key, {"false"}}}};
}

std::optional<WiringChange> stop_opencode_asking(const std::vector<std::string>& servers,
                                                 const Workspace& workspace) {
  WiringChange change{.file = user_settings_path(Agent::opencode, workspace),
                      .summary = "leave it to the gate to ask about its servers' tools",
                      .client = std::string(agent_names[Agent::opencode])};
  const SettingsFile settings = settings_or_none(change.file);
  const OpencodePermissions own = opencode_permissions_in(settings.at({"permission"}), "");
  const auto star = std::ranges::find(own, "*", &OpencodePermission::key);
  if (star == own.end() || star->action != "ask") return std::nullopt;
  // The last match wins, so right after "*" it overrides nothing else.
  auto place = static_cast<std::size_t>(star - own.begin());
  OpencodePermissions others = opencode_permissions(workspace);
  std::erase_if(others, [&](const OpencodePermission& rule) { return rule.file == change.file; });
  for (const std::string_view key : opencodes_joined_keys) others.push_back({std::string(key)});
  for (const ConfiguredServer& server : declared_servers(McpClient::opencode, workspace).in_use) {
    if (!server.is_gated() && std::ranges::count(servers, server.name) == 0)
      others.push_back({opencode_prefix(server.name) + '*'});
  }
  for (const std::string& server : servers) {
    const std::string prefix = opencode_prefix(server);
    const KeyPath key{"permission", prefix + '*'};
    const auto is_lifted = [&](const auto& rule) { return may_lift_rule(rule, prefix); };
    if (settings.at(key).is_missing() && std::ranges::none_of(others, is_lifted))
      change.edits.push_back({SettingsEdit::Kind::set, key, {R"("allow")"}, ++place});
  }
  make_permission_table(settings, change);
  return change.edits.empty() ? std::nullopt : std::optional(change);
}

}  // namespace toolgate
