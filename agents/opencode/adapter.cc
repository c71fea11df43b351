// How opencode is hooked, wired and run.
#include "agents/adapter.h"

#include <algorithm>

#include <re2/re2.h>

#include "agents/opencode/permissions.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view opencode_plugin =
#include <opencode/plugin.js.inc>
    ;

std::string opencode_answer(const HookAnswer& answer) {
  JsonObject output = decision_answer(answer);
  if (answer.arguments) output.raw("args", *answer.arguments);
  return output.take();
}

std::string opencode_folder(const state::Workspace& workspace) {
  return join_path(parent_path(workspace.folders.config), "opencode");
}

ConfigFiles opencode_files(const std::string& folder, const state::Workspace& workspace) {
  ConfigFiles files;
  const auto of_user = [&](const std::string& path) {
    if (!path.empty()) files.push_back({join_path(folder, path), ConfigScope::user, {"mcp"}});
  };
  for (const char* name : {"config.json", "opencode.json", "opencode.jsonc"}) of_user(name);
  of_user(moved_path("OPENCODE_CONFIG", ""));
  files = with_project_files(files, {"opencode.json", "opencode.jsonc"}, workspace, "mcp");
  files = with_project_files(files, {".opencode/opencode.json", ".opencode/opencode.jsonc"},
                             workspace, "mcp");
  if (const std::string more = moved_path("OPENCODE_CONFIG_DIR", folder); more != folder) {
    for (const char* name : {"opencode.json", "opencode.jsonc"}) of_user(join_path(more, name));
  }
  return files;
}

std::string write_opencodes_result(const HookRequest& /*request*/, const std::string& text) {
  return JsonObject().string("output", text).take();
}

std::vector<ImportedFile> opencodes_rule_files(const state::Workspace& workspace) {
  return mapped(opencode_files(opencode_folder(workspace), workspace), [](const ConfigFile& file) {
    return ImportedFile{file.path, file.scope == ConfigScope::user};
  });
}

WiringChange opencodes_shell_script(const GateProgram& gate, const state::Workspace& workspace) {
  const std::string named =
      settings_or_none(user_settings_path(Agent::opencode, workspace)).at({"shell"}).text();
  const auto own = named.empty()
                       ? std::nullopt
                       : find_program({{named}, environment_avoiding(workspace.project.root), "/"});
  return shell_script(Agent::opencode, gate,
                      own && path_exists(*own) ? *own : users_shell(Agent::opencode),
                      workspace.folders);
}

std::vector<WiringChange> wire_opencodes_shell(const WiringRequest& request,
                                               const state::Workspace& workspace) {
  auto script = if_different(opencodes_shell_script(request.gate, workspace));
  return script ? std::vector{std::move(*script)} : std::vector<WiringChange>();
}

// The plugin says which shell opencode's settings name in the end.
std::string why_opencode_is_astray(Json input, const Surroundings& around) {
  return why_not_gates_shell(Agent::opencode, input["shell"].text(), around.workspace.folders);
}

HookWiring inspect_plugin(Agent agent, const GateProgram& gate, const state::Workspace& workspace) {
  const std::string path = join_path(opencode_folder(workspace), "plugins/toolgate.js");
  const auto text = read_file(path, max_agent_settings_bytes);
  if (!text) return {HookState::broken, text.error().message};
  WiringChange fix = settings_change(
      agent, "add the plugin that sets its shell, and puts each tool call before the gate",
      workspace);
  fix.file = path;
  const std::string shell = json_quote(opencodes_shell_script(gate, workspace).file);
  fix.content =
      replace_all(replace_all(opencode_plugin, "'toolgate-shell'", shell),
                  "['toolgate', 'hook', 'opencode']", json_string_array(hook_words(agent, gate)));
  if (!*text) return missing_hook(fix);
  static const RE2 command(R"re((?m)^const command = \["([^"\\]*))re");
  std::string program;
  if (!RE2::PartialMatch(**text, command, &program))
    return {HookState::broken, format("{} is not the gate's plugin; move it away", path)};
  if (program == gate.path && (*text)->contains(shell) && (*text)->contains("'chat.message'"))
    return {HookState::installed};
  fix.summary = "bring the plugin up to date";
  return outdated_hook(std::move(fix));
}

// It writes a variable as {env:NAME}.
std::string passing_references(ModelFinder& finder, std::string_view text) {
  constexpr std::string_view opening = "{env:";
  std::string filled;
  for (std::size_t start = 0; (start = text.find(opening)) != std::string_view::npos;) {
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const std::size_t name = start + opening.size();
    filled.append(text.substr(0, start)).append(finder.pass(text.substr(name, end - name)));
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

// Those with a table, a key or a login. With none, its maker's own.
Result<> find_opencodes_models(ModelFinder& finder) {
  const std::vector<ModelProvider> known{
      {"opencode", "opencode.ai", "", {"OPENCODE_API_KEY"}},
      {"anthropic", "api.anthropic.com", "ANTHROPIC_BASE_URL", {"ANTHROPIC_API_KEY"}},
      {"openai",
       "api.openai.com",
       "OPENAI_BASE_URL",
       {"OPENAI_API_KEY"},
       {"chatgpt.com", "auth.openai.com"}},
      {"google",
       "generativelanguage.googleapis.com",
       "",
       {"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"}},
      {"openrouter", "openrouter.ai", "", {"OPENROUTER_API_KEY"}},
      {"github-copilot", "api.githubcopilot.com"}};
  std::set<std::string> ids;
  for (const SettingsFile& file : finder.settings) {
    for (const JsonMember& table : file.at({"provider"}).members()) ids.insert(table.key);
  }
  for (const ModelProvider& provider : known) {
    if (!finder.login[provider.id].is_missing() ||
        std::ranges::any_of(provider.key_variables, [&](auto name) { return finder.is_set(name); }))
      ids.emplace(provider.id);
  }
  const std::string model = finder.setting({"model"});
  if (model.contains('/')) ids.insert(model.substr(0, model.find('/')));
  if (ids.empty()) ids.emplace(known.front().id);
  for (const std::string& id : ids) {
    const auto provider = std::ranges::find(known, id, &ModelProvider::id);
    passing_references(finder, finder.setting({"provider", id, "options", "apiKey"}));
    TOOLGATE_CHECK(finder.add(
        provider == known.end() ? ModelProvider() : *provider,
        passing_references(finder, finder.setting({"provider", id, "options", "baseURL"})),
        finder.login[id]["type"].string() == "oauth"));
  }
  return {};
}

}  // namespace

AgentAdapter opencode_adapter() {
  using enum PresetEntry::Use;
  return {
      .hook = {.events = {"", "tool.execute.after", "", "chat.message"},
               .session_key = "sessionID",
               .tool_key = "tool",
               .arguments_key = "args",
               .mcp_prefix = "",
               .mcp_separator = "_",
               .write_answer = opencode_answer,
               .result_text = plain_result_text,
               .write_result = write_opencodes_result,
               .read_details = [](Json, HookRequest& request) { request.takes_allow = true; }},
      .shell = {.tools = {"bash"},
                .variables = {"AGENT", "OPENCODE"},
                .why_astray = why_opencode_is_astray},
      .client = {.name = "opencode",
                 .folder = opencode_folder,
                 .files_from = opencode_files,
                 .variable_spelling = R"((\{env:(\w+)()\}))",
                 .merges_entries = true,
                 .has_command_lists = true,
                 .redirect_uri = "http://127.0.0.1:19876/mcp/oauth/callback"},
      .wiring = {.settings_names = {"opencode.jsonc", "opencode.json"},
                 .inspect_hook = inspect_plugin,
                 .turn_own_tools_off = deny_opencodes_tools,
                 .prepare = stop_opencode_asking,
                 .wire_shell = wire_opencodes_shell,
                 .report = report_opencode},
      .rules = {import_opencode, export_opencode, "AGENTS.md", opencodes_rule_files},
      // It has no sandbox of its own.
      .preset =
          {.folder = ".config/opencode",
           .login = ".local/share/opencode/auth.json",
           .entries = {{settings, "config.json opencode.json opencode.jsonc"},
                       {optional, "AGENTS.md tui.json package.json package-lock.json node_modules"},
                       {folder,
                        "agent agents command commands plugin plugins skill skills tool tools"},
                       {optional, "themes ~/.agents/skills"}},
           .find_model = find_opencodes_models,
           .variables = {"OPENCODE_DISABLE_*", "npm_config_offline"},
           .set_variables = {{"OPENCODE_DISABLE_AUTOUPDATE", "1"}}},
      .acp = {"acp"}};
}

}  // namespace toolgate::agents
