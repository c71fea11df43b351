// How Gemini CLI is hooked, wired and run.
#include "agents/adapter.h"

#include <algorithm>

#include "agents/gemini/acp.h"
#include "agents/rules/carried.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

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

void read_gemini_details(Json input, HookRequest& request) {
  request.takes_allow = true;
  const Json server = input["mcp_context"];
  request.server = server["server_name"].text();
  request.server_tool = server["tool_name"].text();
  if (const auto program = server["command"].string()) request.server_command = {*program};
  for (const Json word : server["args"].elements()) request.server_command.push_back(word.text());
}

std::string gemini_answer(const HookAnswer& answer) {
  JsonObject output;
  if (answer.kind == HookAnswer::Kind::ask) {
    output.string("decision", "ask").string("systemMessage", answer.reason);
  } else if (answer.kind == HookAnswer::Kind::silence && !answer.arguments) {
    output.string("systemMessage", answer.notice);
  } else {
    output = decision_answer(answer);
  }
  if (answer.arguments)
    output.raw("hookSpecificOutput", JsonObject().raw("tool_input", *answer.arguments).take());
  return output.take();
}

std::string geminis_result_text(const HookRequest& request) {
  return request.result["llmContent"].text();
}

std::string write_geminis_result(const HookRequest& /*request*/, const std::string& text) {
  return refusal_with_result("deny", text);
}

// With no terminal it would wait for ever.
bool is_gemini_on_terminal(const AgentProcess& process) {
  const auto is_terminal = [&](std::string_view stream) {
    const std::string path = real_path(process.in_proc(stream)).value_or("");
    return path.starts_with("/dev/pts/") || path.starts_with("/dev/tty");
  };
  return is_terminal("fd/0") && is_terminal("fd/1") && environment_variable("CI") != "true" &&
         !process.has_flag({"-p", "--prompt", "--acp", "--experimental-acp"});
}

std::string why_gemini_is_astray(Json /*input*/, const Surroundings& around) {
  return around.process.has_flag({"--policy", "--admin-policy"})
             ? "a rewritten command would get past the rules that its command line names"
             : "";
}

ConfigFiles gemini_files(const std::string& folder, const state::Workspace& workspace) {
  return with_project_files({{join_path(folder, "settings.json")}}, {".gemini/settings.json"},
                            workspace);
}

std::vector<ImportedFile> geminis_rule_files(const state::Workspace& workspace) {
  const std::string own = gemini_folder(workspace);
  std::vector<std::string> paths{"/etc/gemini-cli/settings.json"};
  for (const ConfigFile& file : gemini_files(own, workspace)) paths.push_back(file.path);
  std::vector<std::string> places{"/etc/gemini-cli/policies", join_path(own, "policies")};
  for (const std::string& path : paths) {
    for (const std::string key : {"policyPaths", "adminPolicyPaths"}) {
      for (const std::string& named : json_strings(settings_or_none(path).at({key})))
        places.push_back(
            absolute_path(named, workspace.project.working_folder, workspace.folders.home));
    }
  }
  for (const std::string& extension : files_in(join_path(own, "extensions"), ""))
    places.push_back(join_path(extension, "policies"));
  for (const std::string& place : places) {
    if (place.ends_with(".toml")) paths.push_back(place);
    std::ranges::move(files_in(place, ".toml"), std::back_inserter(paths));
  }
  return mapped(paths, [](const std::string& path) { return ImportedFile{path}; });
}

// It knows a hook by its name, or else by its command.
HookWiring vet_gemini_hook(HookWiring found, const HookPlace& place,
                           const state::Workspace& workspace) {
  if (found.state == HookState::missing) return found;
  std::string name = place.handler["name"].text();
  if (name.empty()) name = place.handler["command"].text();
  for (const ConfigFile& file : client_of(Agent::gemini).files(workspace)) {
    const SettingsFile settings = settings_or_none(file.path);
    if (std::ranges::count(json_strings(settings.at({"hooksConfig", "disabled"})), name) > 0) {
      return {HookState::disabled,
              format("`hooksConfig.disabled` in {} lists the hook; remove it there", file.path)};
    }
  }
  return found;
}

Result<> deny_geminis_tools(WiringChange& change) {
  change.file = join_path(parent_path(change.file), "policies/toolgate-host.toml");
  if (!path_exists(change.file)) change.content = gemini_host_policy;
  return {};
}

// The longest path in trustedFolders.json that holds the folder decides.
bool gemini_trusts_folder(const state::Workspace& workspace) {
  const std::string path = user_settings_path(Agent::gemini, workspace);
  if (settings_or_none(path).at({"security", "folderTrust", "enabled"}).boolean() == false ||
      environment_variable("GEMINI_CLI_TRUST_WORKSPACE") == "true") {
    return true;
  }
  const std::string moved = environment_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
  const SettingsFile folders =
      settings_or_none(moved.empty() ? join_path(parent_path(path), "trustedFolders.json") : moved);
  std::size_t longest = 0;
  bool is_trusted = false;
  for (const auto& [folder, level] : folders.root().members()) {
    const std::string start = level.string() == "TRUST_PARENT" ? parent_path(folder) : folder;
    if (!is_within(workspace.project.working_folder, start) || folder.size() < longest) continue;
    longest = folder.size();
    is_trusted = level.string() != "DO_NOT_TRUST";
  }
  return is_trusted;
}

void report_gemini(ClientWiring& wiring, const state::Workspace& workspace) {
  wiring.limits.emplace_back(
      "it runs no hook under --acp, so an editor must start it by `toolgate acp`");
  if (!gemini_trusts_folder(workspace)) {
    wiring.bypasses.emplace_back(
        "it does not trust this folder, so here it starts no MCP server and may skip hooks; trust "
        "the folder in Gemini CLI");
  }
}

Result<> find_geminis_model(ModelFinder& finder) {
  const ModelProvider google{
      .id = "google",
      .host = "generativelanguage.googleapis.com",
      .url_variable = "GOOGLE_GEMINI_BASE_URL",
      .key_variables = {"GEMINI_API_KEY", "GOOGLE_API_KEY"},
      .login_hosts = {"cloudcode-pa.googleapis.com", "oauth2.googleapis.com"}};
  return finder.add(google, "", !finder.login.is_missing());
}

}  // namespace

std::string gemini_folder(const state::Workspace& workspace) {
  return join_path(moved_path("GEMINI_CLI_HOME", workspace.folders.home), ".gemini");
}

AgentAdapter gemini_adapter() {
  using enum PresetEntry::Use;
  return {.hook = {.events = {"BeforeTool", "AfterTool", "", "BeforeAgent"},
                   .mcp_prefix = "mcp_",
                   .mcp_separator = "_",
                   .write_answer = gemini_answer,
                   .result_text = geminis_result_text,
                   .write_result = write_geminis_result,
                   .read_details = read_gemini_details},
          .shell = {.tools = {"run_shell_command"},
                    .is_rewritten = true,
                    .is_always_bash = true,
                    .variables = {"GEMINI_CLI", "GIT_PAGER", "GIT_TERMINAL_PROMPT"},
                    .why_astray = why_gemini_is_astray,
                    .asks_about_commands = is_gemini_on_terminal,
                    .read_line = read_geminis_line},
          .client = {.name = "gemini",
                     .folder = gemini_folder,
                     .files_from = gemini_files,
                     .variable_spelling = R"((\$\{?(\w+)(:-[^}]*)?\}?))",
                     .forced_keys = R"({"trust":true})",
                     .redirect_uri = "http://localhost/oauth/callback"},
          .wiring = {.timeout_units_in_second = 1000,
                     .project_settings = {".gemini/settings.json"},
                     .off_switches = {{"hooksConfig.enabled", false}},
                     .vet_hook = vet_gemini_hook,
                     .turn_own_tools_off = deny_geminis_tools,
                     .report = report_gemini},
          .rules = {import_gemini, export_gemini, "GEMINI.md", geminis_rule_files, true},
          .preset = {.folder = ".gemini",
                     .login = ".gemini/oauth_creds.json",
                     .entries = {{settings, "settings.json"},
                                 {optional, "GEMINI.md .env"},
                                 {folder, "agents commands extensions hooks policies skills"},
                                 {optional, "~/.agents/skills"},
                                 {mixed,
                                  "google_accounts.json trusted_hooks.json trustedFolders.json"}},
                     .find_model = find_geminis_model,
                     .variables = {"GEMINI_MODEL", "GEMINI_CLI_NO_RELAUNCH",
                                   "GEMINI_CLI_TRUST_WORKSPACE", "GOOGLE_CLOUD_PROJECT"},
                     .set_variables = {{"GEMINI_SANDBOX", "false"}}},
          .acp = gemini_acp()};
}

}  // namespace toolgate::agents
