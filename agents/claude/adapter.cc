// How Claude Code is hooked, wired and run.
#include "agents/adapter.h"

#include <algorithm>

#include "agents/claude/results.h"
#include "agents/claude/shell.h"
#include "agents/claude/skills.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

void read_claude_details(Json input, HookRequest& request) {
  const std::string mode = input["permission_mode"].text();
  // In these it shows an ask, or denies it where nobody is there.
  constexpr std::string_view modes_that_ask[] = {"default",           "acceptEdits", "auto",
                                                 "bypassPermissions", "dontAsk",     "plan"};
  // Their prompt is the point of them.
  constexpr std::string_view tools_that_ask_the_user[] = {"AskUserQuestion", "EnterPlanMode",
                                                          "ExitPlanMode"};
  request.takes_ask = std::ranges::count(modes_that_ask, mode) > 0;
  request.takes_allow = mode != "plan" &&
                        request.arguments["dangerouslyDisableSandbox"].boolean() != true &&
                        std::ranges::count(tools_that_ask_the_user, request.tool) == 0;
  request.server = input["mcp_server"]["name"].text();
  request.server_source = input["mcp_server"]["source"].text();
  request.added_keys = {skill_commands_key, skill_files_key};
}

bool is_claude_on_terminal(const Environment& environment) {
  const auto entry = environment.find("CLAUDE_CODE_ENTRYPOINT");
  return entry != environment.end() && entry->second == "cli";
}

std::vector<ImportedFile> claudes_rule_files(const state::Workspace& workspace) {
  std::vector<ImportedFile> files;
  for (std::string& path : claude_settings_paths(workspace))
    files.push_back({std::move(path), files.empty()});
  return files;
}

std::string claude_folder(const state::Workspace& workspace) {
  return moved_path("CLAUDE_CONFIG_DIR", join_path(workspace.folders.home, ".claude"));
}

std::string claude_state_path(const state::Workspace& workspace) {
  return join_path(moved_path("CLAUDE_CONFIG_DIR", workspace.folders.home), ".claude.json");
}

// That of this folder among the `projects` there.
std::string claude_project_key(const state::Workspace& workspace) {
  const state::Project& project = workspace.project;
  std::string key = project.working_folder;
  for (const std::string& folder : folders_in_project(project)) {
    if (path_exists(join_path(folder, ".git"))) key = folder;
  }
  return key == project.root && !project.main_worktree.empty() ? project.main_worktree : key;
}

ConfigFiles claude_files(const std::string& /*folder*/, const state::Workspace& workspace) {
  const std::string state = claude_state_path(workspace);
  ConfigFiles files{
      {state},
      {state, ConfigScope::local, {"projects", claude_project_key(workspace), "mcpServers"}}};
  // It looks in every folder above, also past the top of the repository.
  for (std::string above = workspace.project.working_folder; above != "/";
       above = parent_path(above)) {
    files.insert(files.begin() + 1, {join_path(above, ".mcp.json"), ConfigScope::project});
  }
  return files;
}

ProjectStanding claude_standing(const std::string& /*path*/, const SettingsFile& state,
                                const state::Workspace& workspace) {
  const std::string key = "disabledMcpjsonServers";
  auto refused = json_strings(state.at({"projects", claude_project_key(workspace), key}));
  const std::string& root = workspace.project.root;
  for (const std::string& path :
       {user_settings_path(Agent::claude, workspace), join_path(root, ".claude/settings.json"),
        join_path(root, ".claude/settings.local.json")})
    std::ranges::move(json_strings(settings_or_none(path).at({key})), std::back_inserter(refused));
  return {.refused = std::move(refused)};
}

Result<> deny_claudes_tools(WiringChange& change) {
  const auto settings = SettingsFile::read(change.file);
  TOOLGATE_CHECK(settings);
  SettingsEdit edit{SettingsEdit::Kind::insert, {"permissions", "deny"}};
  const std::vector<std::string> denied = json_strings(settings->at(edit.key));
  for (const std::string_view tool :
       split("Bash Monitor Read Write Edit Glob Grep WebFetch NotebookEdit WebSearch", ' ')) {
    if (std::ranges::count(denied, tool) == 0) edit.values.push_back(json_quote(tool));
  }
  if (!edit.values.empty()) change.edits.push_back(std::move(edit));
  return {};
}

// Other projects' entries hold their history and their servers' secrets.
std::string drop_other_projects(std::string& text, const state::Workspace& workspace) {
  const auto state = Json::parse(text);
  if (!state || !(*state)["projects"].is_object()) return "";
  const std::string own = claude_project_key(workspace);
  JsonObject kept;
  for (const auto& [folder, entry] : (*state)["projects"].members()) {
    if (folder == own || is_within(workspace.project.working_folder, folder))
      kept.raw(folder, entry.raw());
  }
  text = state->with("projects", kept.take());
  return "";
}

Result<> find_claudes_model(ModelFinder& finder) {
  const ModelProvider anthropic{
      .id = "anthropic",
      .host = "api.anthropic.com",
      .url_variable = "ANTHROPIC_BASE_URL",
      .key_variables = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
      .login_hosts = {"platform.claude.com"}};
  return finder.add(anthropic, finder.setting({"env", "ANTHROPIC_BASE_URL"}),
                    !finder.login.is_missing());
}

}  // namespace

AgentAdapter claude_adapter() {
  using enum PresetEntry::Use;
  return {
      .hook = {.events = {"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"},
               .project_variable = "CLAUDE_PROJECT_DIR",
               .write_answer = pre_tool_use_answer,
               .result_text = claudes_result_text,
               .write_result = write_claudes_result,
               .read_details = read_claude_details,
               .judged_arguments = with_skill_effects,
               .prompts_reach_a_person = is_claude_on_terminal},
      .shell = claude_shell(),
      // The hook tells it on each call that it need not ask.
      .client = {.name = "claude",
                 .folder = claude_folder,
                 .files_from = claude_files,
                 .standing = claude_standing,
                 .variable_spelling = R"((\$\{(\w+)(:-[^}]*)?\}))",
                 .redirect_uri = "http://localhost/callback"},
      .wiring = {.handler_keys = R"({"onFailure":"block"})",
                 .runs_hooks_in_sh = true,
                 .project_settings = {".claude/settings.json", ".claude/settings.local.json"},
                 .off_switches = {{"disableAllHooks", true}},
                 .turn_own_tools_off = deny_claudes_tools,
                 .wire_shell = wire_claudes_shell,
                 .report = report_claudes_shell},
      .rules = {import_claude, export_claude, "CLAUDE.md", claudes_rule_files},
      .preset = {
          .folder = ".claude",
          .login = ".claude/.credentials.json",
          .entries = {{settings, "settings.json settings.local.json"},
                      {optional, "CLAUDE.md keybindings.json"},
                      {folder, "agents commands hooks output-styles plugins rules skills"},
                      {mixed, "~/.claude.json", claude_state_path, drop_other_projects}},
          .find_model = find_claudes_model,
          .variables = {"ANTHROPIC_MODEL", "ANTHROPIC_*_MODEL", "CLAUDE_CODE_DISABLE_*",
                        "ENABLE_TOOL_SEARCH", "IS_SANDBOX", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"},
          .first_words = {"--settings", R"({"sandbox":{"enabled":false}})"},
          .set_variables = {{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
                            {"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"}}}};
}

}  // namespace toolgate::agents
