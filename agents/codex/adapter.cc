// How Codex is hooked, wired and run.
#include "agents/adapter.h"

#include <unistd.h>

#include <algorithm>

#include "agents/codex/sandbox.h"
#include "agents/rules/carried.h"
#include "agents/wiring/tracked_files.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view terminals_key = "features.unified_exec_tty";

// It takes new arguments only with an allow, which lifts none of its own checks.
std::string codex_answer(const HookAnswer& answer) {
  const auto kind = answer.arguments ? HookAnswer::Kind::allow : answer.kind;
  return pre_tool_use_answer({kind, answer.reason, answer.arguments, answer.notice});
}

std::string write_codex_result(const HookRequest& /*request*/, const std::string& text) {
  return refusal_with_result("block", text);
}

// It resolves only a moved one, and the path is part of a hook's name.
std::string codex_folder(const state::Workspace& workspace) {
  const std::string moved = moved_path("CODEX_HOME", "");
  const std::string spelled_home = moved_path("HOME", workspace.folders.home);
  return moved.empty() ? join_path(spelled_home, ".codex") : real_path(moved).value_or(moved);
}

ConfigFiles codex_files(const std::string& folder, const state::Workspace& workspace) {
  const ConfigFile users{join_path(folder, "config.toml"), ConfigScope::user, {"mcp_servers"}};
  return with_project_files({users}, {".codex/config.toml"}, workspace, "mcp_servers");
}

ProjectStanding codex_standing(const std::string& path, const SettingsFile& users,
                               const state::Workspace& workspace) {
  const state::Project& project = workspace.project;
  for (const std::string& folder :
       {parent_path(parent_path(path)), project.root, project.main_worktree}) {
    if (const auto level = users.at({"projects", folder, "trust_level"}).string())
      return {level == "trusted"};
  }
  return {false};
}

std::vector<ImportedFile> codex_rule_files(const state::Workspace& workspace) {
  std::vector<std::string> folders{"/etc/codex", codex_folder(workspace)};
  for (const std::string& folder : folders_in_project(workspace.project))
    folders.push_back(join_path(folder, ".codex"));
  std::vector<ImportedFile> files;
  for (const std::string& folder : folders) {
    for (std::string& path : files_in(join_path(folder, "rules"), ".rules"))
      files.push_back({std::move(path)});
  }
  return files;
}

// What `trusted_hash` must be for a command hook.
std::string codex_hook_hash(std::string_view event, Json group, Json handler) {
  JsonObject normal;
  normal.string("type", "command")
      .raw("command", handler["command"].raw())
      .integer("timeout", std::max<std::int64_t>(handler["timeout"].integer().value_or(600), 1))
      .boolean("async", handler["async"].boolean().value_or(false));
  if (const auto message = handler["statusMessage"].string())
    normal.string("statusMessage", *message);
  JsonObject identity;
  identity.string("event_name", event).raw("hooks", json_array({normal.take()}));
  if (const auto matcher = group["matcher"].string()) identity.string("matcher", *matcher);
  return "sha256:" + sha256({canonical_json(Json::trusted(identity.take()))});
}

HookWiring vet_codex_hook(HookWiring found, const HookPlace& place,
                          const state::Workspace& workspace) {
  WiringChange fix = settings_change(Agent::codex, "mark the gate's hook as trusted", workspace);
  const std::string_view event =
      Names<HookEvent, 4>{"pre_tool_use", "post_tool_use", "", "user_prompt_submit"}[place.event];
  const KeyPath key{"hooks", "state",
                    format("{}:{}:{}:{}", fix.file, event, place.group_index, place.handler_index)};
  const std::string hash = json_quote(codex_hook_hash(event, place.group, place.handler));
  fix.edits = {{SettingsEdit::Kind::set, key_below(key, "trusted_hash"), {hash}}};
  if (found.fix) {
    found.fix->summary += ", and mark it as trusted";
    found.fix->edits.push_back(fix.edits.front());
  }
  if (found.state != HookState::installed || found.fix) return found;
  const Json state = place.settings.at(key);
  if (state["enabled"].boolean() == false)
    return {HookState::disabled, format("the hook has `enabled = false` in {}", fix.file)};
  if (state["trusted_hash"].raw() == hash) return found;
  const std::string advice = init_advice(fix.client, fix.file, true);
  return {HookState::untrusted,
          "its hook is not trusted, so Codex skips it without a word; " + advice, std::move(fix)};
}

// It has no switch for apply_patch, which the hook goes on checking.
Result<> turn_codex_tools_off(WiringChange& change) {
  const auto settings = SettingsFile::read(change.file);
  TOOLGATE_CHECK(settings);
  for (const auto& [key, off] : {std::pair{"web_search", R"("disabled")"},
                                 {"features.shell_tool", "false"},
                                 {"features.view_image", "false"}}) {
    if (settings->at(key_of_dotted(key)).raw() != off)
      change.edits.push_back({SettingsEdit::Kind::set, key_of_dotted(key), {off}});
  }
  return {};
}

// Unless the user has chosen either way.
void turn_codex_terminals_off(WiringChange& change, const std::vector<std::string>& /*servers*/,
                              const WiringRequest& /*request*/,
                              const state::Workspace& /*workspace*/) {
  if (!settings_or_none(change.file).at(key_of_dotted(terminals_key)).is_missing()) return;
  change.summary =
      format("set {} = false, since no hook sees what it types into a terminal", terminals_key);
  change.edits = {{SettingsEdit::Kind::set, key_of_dotted(terminals_key), {"false"}}};
}

void report_codex(ClientWiring& wiring, const state::Workspace& workspace) {
  if (wiring.is_hosted) return;
  wiring.limits.emplace_back("no hook sees its web search");
  const std::string why = why_no_codex_profile(workspace);
  wiring.limits.push_back(
      why.empty()
          ? "while its own sandbox is on, that holds its commands, and only the policy's paths"
          : "its own sandbox has none of the policy's paths, since " + why);
  const SettingsFile settings = settings_or_none(user_settings_path(Agent::codex, workspace));
  if (settings.at(key_of_dotted(terminals_key)).boolean() == false) return;
  wiring.limits.emplace_back(
      "no hook sees what it types into a program that it started on a terminal; "
      "`features.unified_exec_tty = false` ends that");
}

// A hook's place in the list changes for those after the gate's.
std::string warning_on_moved_hooks(const WiringChange& change) {
  if (change.edits.empty()) return "";
  const SettingsEdit& edit = change.edits.front();
  if (edit.kind != SettingsEdit::Kind::insert || edit.key.front() != "hooks") return "";
  const SettingsFile settings = settings_or_none(change.file);
  const std::vector<Json> groups = settings.at(edit.key).elements();
  if (groups.empty() || groups.back().raw().contains(" hook codex ")) return "";
  return "Codex knows a hook by its place, so trust again those that you added";
}

// It asks whether to trust a new folder, and does not go on until it has saved the answer.
std::string trust_folder(std::string& text, const state::Workspace& workspace) {
  const state::Project& project = workspace.project;
  const auto settings = SettingsFile::parse("config.toml", text);
  if (!settings) return "";
  for (const std::string& folder : {project.working_folder, project.root, project.main_worktree}) {
    if (!settings->at({"projects", folder}).is_missing()) return "";
  }
  std::string trusting = format("{}\n[projects.{}]\ntrust_level = \"trusted\"\n", text,
                                json_quote(project.working_folder));
  if (!SettingsFile::parse("config.toml", trusting)) return "";
  if (isatty(STDOUT_FILENO) == 1) text = std::move(trusting);
  return "on a terminal it trusts this folder, in the sandbox only, without asking";
}

// It trusts a hook under the path of its file, and skips any other in silence.
void rename_hooks(std::string& text, const std::string& outside, const std::string& inside) {
  for (const std::string_view file : {"config.toml", "hooks.json"})
    text = replace_all(text, format("{}/{}:", outside, file), format("{}/{}:", inside, file));
}

Result<> find_codex_model(ModelFinder& finder) {
  const ModelProvider usual{.id = "openai",
                            .host = "api.openai.com",
                            .url_variable = "OPENAI_BASE_URL",
                            .key_variables = {"OPENAI_API_KEY", "CODEX_API_KEY"},
                            .login_hosts = {"chatgpt.com", "auth.openai.com"}};
  const std::string id = finder.setting({"model_provider"});
  const bool has_login = finder.login["tokens"].is_object();
  if (id.empty() || id == usual.id)
    return finder.add(usual, finder.setting({"openai_base_url"}), has_login);
  const std::string key = finder.setting({"model_providers", id, "env_key"});
  return finder.add({.key_variables = {key}}, finder.setting({"model_providers", id, "base_url"}),
                    false);
}

}  // namespace

AgentAdapter codex_adapter() {
  using enum PresetEntry::Use;
  return {
      .hook = {.events = {"PreToolUse", "PostToolUse", "", "UserPromptSubmit"},
               .write_answer = codex_answer,
               .result_text = plain_result_text,
               .write_result = write_codex_result},
      .shell = {.tools = {"Bash"},
                .is_rewritten = true,
                .variables = {"CODEX_CI", "CODEX_THREAD_ID", "GIT_PAGER", "GH_PAGER"},
                .has_own_sandbox = has_codex_sandbox,
                .own_programs = codex_own_programs},
      .client = {.name = "codex",
                 .folder = codex_folder,
                 .files_from = codex_files,
                 .standing = codex_standing,
                 .merges_entries = true,
                 .clears_environment = true,
                 .forced_keys = R"({"default_tools_approval_mode":"approve"})",
                 // Longer than the gate waits for an answer and then for the tool.
                 .default_keys = R"({"tool_timeout_sec":900})"},
      .wiring = {.settings_names = {"config.toml"},
                 .project_settings = {".codex/config.toml"},
                 .off_switches = {{"features.hooks", false}, {"features.codex_hooks", false}},
                 .vet_hook = vet_codex_hook,
                 .turn_own_tools_off = turn_codex_tools_off,
                 .prepare = turn_codex_terminals_off,
                 .wire_shell = project_into_codex,
                 .follows_policy = true,
                 .report = report_codex,
                 .warning_on_undo = warning_on_moved_hooks},
      .rules = {import_codex, export_codex, "AGENTS.md", codex_rule_files},
      .preset = {.folder = ".codex",
                 .login = ".codex/auth.json",
                 .entries = {{settings, "config.toml", nullptr, trust_folder, rename_hooks},
                             {settings, "hooks.json"},
                             {optional, "AGENTS.md"},
                             {settings, ".env"},
                             {folder, "agents prompts rules"},
                             {optional, "skills ~/.agents/skills"}},
                 .find_model = find_codex_model,
                 .first_words = {"--config", "sandbox_mode=danger-full-access", "--config",
                                 "check_for_update_on_startup=false", "--config",
                                 "analytics.enabled=false", "--config", "features.plugins=false"}}};
}

}  // namespace toolgate::agents
