// How GitHub Copilot CLI is hooked, wired and run.
#include "agents/adapter.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// No setting takes a tool away, so a hook refuses them.
constexpr std::string_view copilots_host_hook = R"({
  "version": 1,
  "hooks": {
    "PreToolUse": [
      {
        "type": "command",
        "matcher": "Bash|Read|Write|Edit|Glob|Grep|WebFetch|WebSearch",
        "command": "echo '{\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"Use the tools of the server toolgate instead.\"}'"
      }
    ]
  }
}
)";

// A patch comes as an edit whose input is a text.
void read_copilot_details(Json /*input*/, HookRequest& request) {
  request.takes_ask = true;
  if (request.tool != "Edit" || request.arguments.type() != Json::Type::string) return;
  request.tool = "apply_patch";
  request.arguments = Json::trusted("{}");
}

std::string copilots_arguments(const HookRequest& request, const state::Workspace& /*workspace*/) {
  const Json given = request.input["tool_input"];
  return given.type() == Json::Type::string ? JsonObject().raw("patch", given.raw()).take()
                                            : std::string(request.arguments.raw());
}

std::string copilots_result_text(const HookRequest& request) {
  return request.result["text_result_for_llm"].text();
}

std::string write_copilots_result(const HookRequest& request, const std::string& text) {
  JsonObject result;
  result.string("resultType", request.result["result_type"].string().value_or("success"));
  return JsonObject().raw("modifiedResult", result.string("textResultForLlm", text).take()).take();
}

// An allow would lift what such a flag denies.
bool has_no_denying_flag(const AgentProcess& process) {
  return !process.has_flag({"--deny-tool", "--deny-url"});
}

std::string why_copilot_is_astray(Json /*input*/, const Surroundings& around) {
  const auto names_command = [](const std::string& word) { return word.contains("shell("); };
  return around.process.has_flag({"--deny-tool"}) &&
                 std::ranges::any_of(around.process.words(), names_command)
             ? "a rewritten command would get past its --deny-tool"
             : "";
}

bool is_copilot_headless(const AgentProcess& process) {
  return process.has_flag({"-p", "--prompt", "--acp"});
}

std::string copilot_folder(const state::Workspace& workspace) {
  return moved_path("COPILOT_HOME", join_path(workspace.folders.home, ".copilot"));
}

ConfigFiles copilot_files(const std::string& folder, const state::Workspace& workspace) {
  return with_project_files({{join_path(folder, "mcp-config.json")}},
                            {".github/mcp.json", ".mcp.json"}, workspace);
}

std::vector<ImportedFile> copilots_rule_files(const state::Workspace& workspace) {
  return {{join_path(copilot_folder(workspace), "settings.json"), true}};
}

Result<> deny_copilots_tools(WiringChange& change) {
  change.file = join_path(parent_path(change.file), "hooks/toolgate-host.json");
  if (!path_exists(change.file)) change.content = copilots_host_hook;
  return {};
}

Result<> find_copilots_model(ModelFinder& finder) {
  const ModelProvider github{.id = "github",
                             .host = "api.githubcopilot.com",
                             .url_variable = "COPILOT_PROVIDER_BASE_URL",
                             .key_variables = {"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"},
                             .login_hosts = {"api.github.com", "*.githubcopilot.com"}};
  return finder.add(github, "", !finder.is_set(github.url_variable));
}

}  // namespace

AgentAdapter copilot_adapter() {
  using enum PresetEntry::Use;
  return {
      .hook = {.events = {"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"},
               .result_key = "tool_result",
               .mcp_prefix = "",
               .mcp_separator = "-",
               .project_variable = "COPILOT_PROJECT_DIR",
               .write_answer = pre_tool_use_answer,
               .result_text = copilots_result_text,
               .write_result = write_copilots_result,
               .read_details = read_copilot_details,
               .judged_arguments = copilots_arguments,
               .takes_allow = has_no_denying_flag},
      .shell = {.tools = {"Bash"},
                .is_rewritten = true,
                .is_always_bash = true,
                .variables = {"COPILOT_CLI"},
                .why_astray = why_copilot_is_astray},
      .client = {.name = "copilot",
                 .folder = copilot_folder,
                 .files_from = copilot_files,
                 .variable_spelling = R"((\$\{?(\w+)(:-[^}]*)?\}?))",
                 .declines_unseen = is_copilot_headless},
      .wiring = {.project_settings = {".github/copilot/settings.json",
                                      ".github/copilot/settings.local.json"},
                 .off_switches = {{"disableAllHooks", true}},
                 .turn_own_tools_off = deny_copilots_tools},
      .rules = {import_copilot, export_copilot, "AGENTS.md", copilots_rule_files},
      .preset = {.folder = ".copilot",
                 .login = ".copilot/config.json",
                 .entries = {{settings, "settings.json"},
                             {optional, "mcp-config.json copilot-instructions.md"},
                             {folder, "agents hooks skills"}},
                 .find_model = find_copilots_model,
                 .variables = {"COPILOT_MODEL", "COPILOT_OFFLINE", "COPILOT_PROVIDER_TYPE"},
                 .set_variables = {{"COPILOT_AUTO_UPDATE", "false"}}},
      .acp = {"--acp"}};
}

}  // namespace toolgate::agents
