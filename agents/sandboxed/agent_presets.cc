#include "agents/sandboxed/agent_presets.h"

#include <array>
#include <utility>

namespace toolgate {
namespace {

PresetEntry settings_entry(std::string_view name, std::string_view blank = "") {
  return {PresetEntry::Use::settings, name, blank};
}

PresetEntry folder_entry(std::string_view name) {
  return {PresetEntry::Use::folder, name};
}

PresetEntry optional_entry(std::string_view name) {
  return {PresetEntry::Use::optional, name};
}

PresetEntry mixed_entry(std::string_view name) {
  return {PresetEntry::Use::mixed, name};
}

AgentPreset claude_preset() {
  return {.folder = ".claude",
          .login = ".claude/.credentials.json",
          .entries = {settings_entry("settings.json", "{}"),
                      settings_entry("settings.local.json", "{}"), optional_entry("CLAUDE.md"),
                      optional_entry("keybindings.json"), folder_entry("agents"),
                      folder_entry("commands"), folder_entry("hooks"),
                      folder_entry("output-styles"), folder_entry("plugins"), folder_entry("rules"),
                      folder_entry("skills"), mixed_entry("~/.claude.json")},
          .providers = {{.id = "anthropic",
                         .host = "api.anthropic.com",
                         .url_variable = "ANTHROPIC_BASE_URL",
                         .key_variables = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
                                           "CLAUDE_CODE_OAUTH_TOKEN"},
                         .login_hosts = {"platform.claude.com"}}},
          .variables = {"ANTHROPIC_MODEL", "ANTHROPIC_*_MODEL", "CLAUDE_CODE_DISABLE_*",
                        "ENABLE_TOOL_SEARCH", "IS_SANDBOX", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT"},
          .first_words = {"--settings", R"({"sandbox":{"enabled":false}})"},
          .set_variables = {{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"},
                            {"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"}}};
}

AgentPreset codex_preset() {
  return {.folder = ".codex",
          .login = ".codex/auth.json",
          .entries = {settings_entry("config.toml"), settings_entry("hooks.json", "{}"),
                      optional_entry("AGENTS.md"), settings_entry(".env"), folder_entry("agents"),
                      folder_entry("prompts"), folder_entry("rules"), optional_entry("skills"),
                      optional_entry("~/.agents/skills")},
          .providers = {{.id = "openai",
                         .host = "api.openai.com",
                         .url_variable = "OPENAI_BASE_URL",
                         .key_variables = {"OPENAI_API_KEY", "CODEX_API_KEY"},
                         .login_hosts = {"chatgpt.com", "auth.openai.com"}}},
          .first_words = {"--config", "sandbox_mode=danger-full-access", "--config",
                          "check_for_update_on_startup=false", "--config",
                          "analytics.enabled=false", "--config", "features.plugins=false"}};
}

AgentPreset gemini_preset() {
  return {.folder = ".gemini",
          .login = ".gemini/oauth_creds.json",
          .entries = {settings_entry("settings.json", "{}"), optional_entry("GEMINI.md"),
                      optional_entry(".env"), folder_entry("agents"), folder_entry("commands"),
                      folder_entry("extensions"), folder_entry("hooks"), folder_entry("policies"),
                      folder_entry("skills"), optional_entry("~/.agents/skills"),
                      mixed_entry("google_accounts.json"), mixed_entry("trusted_hooks.json"),
                      mixed_entry("trustedFolders.json")},
          .providers = {{.id = "google",
                         .host = "generativelanguage.googleapis.com",
                         .url_variable = "GOOGLE_GEMINI_BASE_URL",
                         .key_variables = {"GEMINI_API_KEY", "GOOGLE_API_KEY"},
                         .login_hosts = {"cloudcode-pa.googleapis.com", "oauth2.googleapis.com"}}},
          .variables = {"GEMINI_MODEL", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE",
                        "GOOGLE_CLOUD_PROJECT"},
          .set_variables = {{"GEMINI_SANDBOX", "false"}}};
}

// It has no sandbox of its own.
AgentPreset opencode_preset() {
  return {
      .folder = ".config/opencode",
      .login = ".local/share/opencode/auth.json",
      .entries = {settings_entry("config.json", "{}"),
                  settings_entry("opencode.json", "{}"),
                  settings_entry("opencode.jsonc", "{}"),
                  optional_entry("AGENTS.md"),
                  optional_entry("tui.json"),
                  optional_entry("package.json"),
                  optional_entry("package-lock.json"),
                  optional_entry("node_modules"),
                  folder_entry("agent"),
                  folder_entry("agents"),
                  folder_entry("command"),
                  folder_entry("commands"),
                  folder_entry("plugin"),
                  folder_entry("plugins"),
                  folder_entry("skill"),
                  folder_entry("skills"),
                  folder_entry("tool"),
                  folder_entry("tools"),
                  optional_entry("themes"),
                  optional_entry("~/.agents/skills")},
      .providers = {{"opencode", "opencode.ai", "", {"OPENCODE_API_KEY"}},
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
                    {"github-copilot", "api.githubcopilot.com"}},
      .variables = {"OPENCODE_DISABLE_*", "npm_config_offline"},
      .set_variables = {{"OPENCODE_DISABLE_AUTOUPDATE", "1"}}};
}

}  // namespace

const AgentPreset& preset_of(Agent agent) {
  static const std::array presets{claude_preset(), codex_preset(), gemini_preset(),
                                  opencode_preset()};
  return presets.at(std::to_underlying(agent));
}

}  // namespace toolgate
