// What the engine knows of Codex.
#include "ruleset/engine/agent_facts.h"

namespace toolgate::inline ruleset {

AgentFacts codex_facts() {
  using enum Holds;
  return {.name = "codex",
          .tools = {{"Bash", "command", line, needed, "workdir"},
                    {"apply_patch", "command", patch},
                    {"view_image", "path", read_path},
                    {"update_plan"}},
          .other_tools = {{"", "items", sent_paths, may_lack},
                          {"", "referenced_image_paths", sent_paths, may_lack}},
          .changing_tools = {{"apply_patch", ChangeForm::patch, "command"}},
          .secrets = {"~/.codex/.credentials.json", "~/.codex/.env", "~/.codex/auth.json"},
          .settings_names = {".codex"},
          .settings_files = {"~/.codex/config.toml"},
          .relocations = {{"CODEX_HOME", ".codex"}},
          .skills = {{".codex", "skills"}, {".codex", "plugins/cache"}, {".codex", "memories"}}};
}

}  // namespace toolgate::inline ruleset
