// What the engine knows of Claude Code.
#include "ruleset/engine/agent_facts.h"

namespace toolgate::inline ruleset {

AgentFacts claude_facts() {
  using enum Holds;
  return {
      .name = "claude",
      .tools = {{"Bash", "command", line},
                {"Monitor", "ws", socket, may_lack},
                {"Monitor", "command", line, may_lack},
                {"Read", "file_path", read_path},
                {"Write", "file_path", written_path},
                {"Edit", "file_path", edited_path},
                {"MultiEdit", "file_path", edited_path},
                {"NotebookEdit", "notebook_path", edited_path},
                {"Glob", "path", read_path, or_here},
                {"Glob", "pattern", glob, needed, "path"},
                {"Grep", "path", read_path, or_here},
                {"Grep", "glob", filter, may_lack, "path"},
                {"LSP", "filePath", read_path},
                {"WebFetch", "url", url},
                {"TodoWrite"},
                {"TaskCreate"},
                {"TaskGet"},
                {"TaskList"},
                {"TaskUpdate"},
                {"ToolSearch"}},
      .other_tools = {{"", "file_path", sent_paths, may_lack},
                      {"", "file_paths", sent_paths, may_lack},
                      {"", "local_path", sent_paths, may_lack},
                      {"", "scriptPath", sent_paths, may_lack},
                      {"", "attachments", sent_paths, may_lack},
                      {"", "files", sent_paths, may_lack, "root"},
                      {"", "writes", sent_paths, may_lack},
                      {"", "localDir", sent_paths, may_lack},
                      {"", "out_dir", saved_folder, may_lack},
                      {"PowerShell", "command", line},
                      // The hook adds these from the text of a skill.
                      {"", "skill_commands", line, may_lack},
                      {"", "skill_files", mentioned_path, may_lack}},
      .changing_tools = {{"Write"},
                         {"Edit", ChangeForm::swap, "old_string", "new_string", "replace_all"},
                         {"MultiEdit", ChangeForm::swaps, "old_string", "new_string",
                          "replace_all"}},
      .secrets = {"~/.claude/.credentials.json"},
      .settings_names = {".claude"},
      .settings_files = {"./.claude/settings.json", "~/.claude/settings.json", "~/.claude.json"},
      .relocations = {{"CLAUDE_CONFIG_DIR", ".claude"}},
      .skills = {{".claude", "skills"}, {".claude", "plugins/cache"}, {".claude", "plans"}},
      .notes = {"plans/*.md", "projects/*/memory/*.md"},
      .worktrees = "/.claude/worktrees/",
      .runs_lines_in_bash = true,
      .sends_to_path = true};
}

}  // namespace toolgate::inline ruleset
