// What the engine knows of GitHub Copilot CLI. Its hook names most tools as Claude Code's does.
#include "ruleset/engine/agent_facts.h"

namespace toolgate::inline ruleset {

AgentFacts copilot_facts() {
  using enum Holds;
  return {.name = "copilot",
          .tools = {{"Bash", "command", line},
                    {"Read", "path", read_path},
                    {"Write", "path", written_path},
                    {"Edit", "path", edited_path},
                    {"apply_patch", "patch", patch},
                    {"Glob", "paths", read_path, or_here},
                    {"Glob", "pattern", glob},
                    {"Grep", "paths", read_path, or_here},
                    {"Grep", "glob", filter, may_lack},
                    {"WebFetch", "url", url},
                    {"read_bash"},
                    {"stop_bash"},
                    {"list_bash"},
                    {"report_intent"},
                    {"TodoWrite"}},
          .changing_tools = {{"Write", ChangeForm::content, "file_text"},
                             {"Edit", ChangeForm::swap, "old_str", "new_str"},
                             {"apply_patch", ChangeForm::patch, "patch"}},
          .secrets = {"~/.copilot/config.json", "~/.copilot/mcp-oauth-config",
                      "~/.copilot/mcp-secrets"},
          .settings_names = {".copilot"},
          .settings_files = {"./.github/copilot", "./.github/hooks", "./.github/mcp.json",
                             "~/.copilot/settings.json"},
          .relocations = {{"COPILOT_HOME", ".copilot"}},
          .skills = {{".copilot", "skills"}},
          .notes = {"session-state/*/*.md"},
          .runs_lines_in_bash = true};
}

}  // namespace toolgate::inline ruleset
