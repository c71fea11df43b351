#include "gate/agents/wiring/host_mode.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/files.h"
#include "base/text.h"
#include "gate/agents/wiring/mcp_clients.h"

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
    {Agent::opencode, "permission.bash", R"("deny")"},
    {Agent::opencode, "permission.read", R"("deny")"},
    {Agent::opencode, "permission.edit", R"("deny")"},
    {Agent::opencode, "permission.list", R"("deny")"},
    {Agent::opencode, "permission.glob", R"("deny")"},
    {Agent::opencode, "permission.grep", R"("deny")"},
    {Agent::opencode, "permission.webfetch", R"("deny")"},
    {Agent::opencode, "permission.websearch", R"("deny")"},
};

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
  if (agent == Agent::opencode) make_permission_table(*settings, change);
  return change.edits.empty() ? std::nullopt : std::optional(change);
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
  const Json permission = settings.at({"permission"});
  if (permission.string() != "ask" && permission["*"].string() != "ask") return std::nullopt;
  for (std::string prefix : servers) {
    RE2::GlobalReplace(&prefix, "[^A-Za-z0-9_-]", "_");
    prefix += '_';
    // The last match wins, so this would override what the user says of single tools.
    const auto is_about_it = [&](const JsonMember& rule) { return rule.key.starts_with(prefix); };
    if (std::ranges::any_of(permission.members(), is_about_it)) continue;
    change.edits.push_back({SettingsEdit::Kind::set, {"permission", prefix + '*'}, {R"("allow")"}});
  }
  make_permission_table(settings, change);
  return change.edits.empty() ? std::nullopt : std::optional(change);
}

}  // namespace toolgate
