#include "agents/claude/shell.h"

#include <algorithm>
#include <set>
#include <span>

#include "agents/shell/quoting.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view shell_variable = "CLAUDE_CODE_SHELL";
// Its own sandbox sets this for the shell inside.
constexpr std::string_view own_sandbox_variable = "SANDBOX_RUNTIME";

KeyPath shell_key() {
  return {"env", std::string(shell_variable)};
}

std::string variable_in(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

// It takes a file or the text itself.
std::vector<SettingsFile> settings_on_command_line(const Surroundings& around) {
  constexpr std::string_view flag = "--settings";
  std::vector<SettingsFile> found;
  const std::vector<std::string> words = around.process.words();
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with(flag)) continue;
    std::string value = word->substr(std::min(flag.size() + 1, word->size()));
    if (*word == flag && word + 1 != words.end()) value = word[1];
    found.push_back(value.starts_with('{') ? SettingsFile::parse("", value).value_or(SettingsFile())
                                           : settings_or_none(join_path(
                                                 around.workspace.project.working_folder, value)));
  }
  return found;
}

// The last of the files that has the key decides.
template <typename Read>
auto strongest(const std::vector<SettingsFile>& files, const KeyPath& key, Read read) {
  std::invoke_result_t<Read, Json> found;
  for (const SettingsFile& file : files) {
    if (auto value = std::invoke(read, file.at(key))) found = std::move(value);
  }
  return found;
}

std::vector<SettingsFile> settings_in_force(const Surroundings& around) {
  std::vector<SettingsFile> files =
      mapped(claude_settings_paths(around.workspace), settings_or_none);
  const std::vector<SettingsFile> given = settings_on_command_line(around);
  files.insert(files.end() - 1, given.begin(), given.end());
  return files;
}

bool has_claudes_sandbox(Json /*input*/, const Surroundings& around) {
  return around.environment.contains(own_sandbox_variable) ||
         strongest(settings_in_force(around), {"sandbox", "enabled"}, &Json::boolean) == true;
}

// Its hooks get the variable as all its settings leave it. The files may be ahead of that.
std::string why_claude_is_astray(Json /*input*/, const Surroundings& around) {
  const state::UserFolders& folders = around.workspace.folders;
  std::string why =
      why_not_gates_shell(Agent::claude, variable_in(around.environment, shell_variable), folders);
  if (!why.empty()) return why;
  const auto named = strongest(settings_in_force(around), shell_key(), &Json::string);
  return why_not_gates_shell(Agent::claude, named.value_or(""), folders);
}

bool claude_may_have_older_shell(const Surroundings& around) {
  return variable_in(around.environment, "CLAUDE_PID") == std::to_string(around.process.id) &&
         around.process.started_before_change_of(variable_in(around.environment, shell_variable));
}

// A command is `… && eval TEXT && pwd -P >| FILE`. Before the first, it has the shell print its
// variables and save the user's aliases.
ShellLine read_claudes_line(const std::string& line, const Environment& environment) {
  constexpr std::string_view before_text = " && eval ";
  constexpr std::string_view before_file = " && pwd -P >| ";
  ShellLine read{line, "", environment.contains(own_sandbox_variable)};
  const std::size_t file = line.rfind(before_file);
  if (file == std::string::npos) {
    const std::string_view whole = without_spaces_around(line);
    const bool prints_variables =
        whole == "env" || (whole.starts_with("{ 'eval' 'case ") && whole.ends_with("} && env"));
    const bool saves_aliases =
        whole.starts_with("SNAPSHOT_FILE=") ||
        whole.starts_with("\\builtin echo '--- claude-code-snapshot-started ---'");
    read.stays_outside = read.stays_outside || prints_variables || saves_aliases;
    return read;
  }
  // CLAUDE_CODE_SHELL_PREFIX puts the whole line in quotes.
  std::string spelled = line.substr(file + before_file.size());
  if (!spelled.starts_with('\'') && spelled.ends_with('\'')) spelled.pop_back();
  const std::string path = first_word_unquoted(spelled);
  if (path.starts_with('/') && base_name(path).starts_with("claude-") && path.ends_with("-cwd"))
    read.folder_file = std::move(spelled);
  if (const std::size_t text = line.find(before_text); text < file)
    read.text = first_word_unquoted(std::string_view(line).substr(text + before_text.size()));
  return read;
}

// Its `grep`, `find` and `rg` run its own program.
std::vector<std::string> claudes_own_files(const Surroundings& around) {
  return {join_path(client_of(Agent::claude).folder(around.workspace), "shell-snapshots"),
          real_path(around.process.in_proc("exe")).value_or("/bin/sh")};
}

std::string claudes_scratch_folder(Json input) {
  const std::string folder = input["scratchpad_dir"].text();
  return base_name(folder) == "scratchpad" ? real_path(folder).value_or("") : "";
}

}  // namespace

ShellDialect claude_shell() {
  return {.tools = {"Bash", "Monitor"},
          .variables = {"CLAUDECODE", "AI_AGENT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID"},
          .has_own_sandbox = has_claudes_sandbox,
          .why_astray = why_claude_is_astray,
          .may_have_older_shell = claude_may_have_older_shell,
          .read_line = read_claudes_line,
          .own_files = claudes_own_files,
          .scratch_folder = claudes_scratch_folder};
}

std::vector<std::string> claude_settings_paths(const state::Workspace& workspace) {
  std::vector paths{user_settings_path(Agent::claude, workspace)};
  const state::Project& project = workspace.project;
  for (const std::string& folder : std::set{project.root, project.working_folder}) {
    if (project.root.empty()) break;
    for (const char* name : {".claude/settings.json", ".claude/settings.local.json"})
      paths.push_back(join_path(folder, name));
  }
  paths.emplace_back("/etc/claude-code/managed-settings.json");
  return paths;
}

std::vector<WiringChange> wire_claudes_shell(const WiringRequest& request,
                                             const state::Workspace& workspace) {
  WiringChange setting =
      settings_change(Agent::claude, "run its commands in the sandbox", workspace);
  const std::string named = settings_or_none(setting.file).at(shell_key()).text();
  const bool is_gates = parent_path(named) == shell_folder(Agent::claude, workspace.folders);
  std::string shell = is_gates ? wrapped_shell(Agent::claude, named) : named;
  // It passes over any other.
  if (!path_exists(shell) ||
      (!base_name(shell).contains("bash") && !base_name(shell).contains("zsh")))
    shell = users_shell(Agent::claude);

  const WiringChange script = shell_script(Agent::claude, request.gate, shell, workspace.folders);
  std::vector<WiringChange> changes;
  if (if_different(script)) changes.push_back(script);
  setting.edits = {{SettingsEdit::Kind::set, shell_key(), {json_quote(script.file)}}};
  if (named != script.file) changes.push_back(std::move(setting));
  return changes;
}

void report_claudes_shell(ClientWiring& wiring, const state::Workspace& workspace) {
  if (wiring.is_hosted) return;
  const std::vector<std::string> paths = claude_settings_paths(workspace);
  if (strongest(mapped(paths, settings_or_none), {"sandbox", "enabled"}, &Json::boolean) == true)
    wiring.limits.emplace_back(
        "`sandbox.enabled` puts its commands in its own sandbox, not the gate's");
  for (const std::string& path : std::span(paths).subspan(1)) {
    const auto named = settings_or_none(path).at(shell_key()).string();
    if (!named || why_not_gates_shell(Agent::claude, *named, workspace.folders).empty()) continue;
    wiring.bypasses.push_back(
        format("its commands run outside the sandbox, since {} sets {}; remove it there",
               relative_path(path, workspace.project.root), shell_variable));
  }
}

}  // namespace toolgate::agents
