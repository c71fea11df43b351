#include "agents/wiring/gate_scripts.h"

#include <unistd.h>

#include "agents/adapter.h"
#include "agents/shell/quoting.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/planner.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t longest_script = 1U << 16U;

constexpr std::string_view script_start =
    "#!/bin/sh\n# Written by `toolgate init`, and removed by `toolgate init --undo`.\n";

constexpr std::string_view launcher_end = R"sh(
[ -x "$gate" ] && exec "$gate" "$@"

# It has moved. A sandbox may have written any folder of a project, so those do not count.
is_in_project() {
  above=$1
  while [ -n "$above" ] && ! [ "$above" -ef "$HOME" ]; do
    if [ -e "$above/.git" ] || [ -e "$above/toolgate.toml" ] || [ "$above" -ef . ]; then return 0; fi
    above=${above%/*}
  done
  return 1
}
set -f
IFS=:
for folder in $PATH; do
  case $folder in /*) ;; *) continue ;; esac
  found=$folder/toolgate
  if [ -x "$found" ] && ! [ "$found" -ef "$launcher" ] && ! is_in_project "$folder"; then
    exec "$found" "$@"
  fi
done
echo "toolgate is no longer at $gate, nor on the PATH. Run \`toolgate init\` again." >&2
exit 2
)sh";

// The name on PATH if that leads here, since it outlasts an upgrade.
std::string lasting_program(const state::Workspace& workspace) {
  std::string own = gate::own_program();
  const auto on_path =
      find_program({{"toolgate"}, environment_avoiding(workspace.project.root), "/"});
  return on_path && real_path(*on_path) == own ? *on_path : own;
}

}  // namespace

std::vector<std::string> GateProgram::words(std::vector<std::string> command) const {
  command.insert(command.begin(), path);
  if (!policy.empty()) command.insert(command.end(), {"--policy", policy});
  return command;
}

std::optional<WiringChange> if_different(WiringChange whole_file) {
  const std::string& text = whole_file.content.value_or("");
  const bool is_there = text_or_empty(whole_file.file, max_agent_settings_bytes) == text &&
                        (!text.starts_with("#!") || access(whole_file.file.c_str(), X_OK) == 0);
  return is_there ? std::nullopt : std::optional(std::move(whole_file));
}

std::optional<WiringChange> launcher_change(const state::Workspace& workspace) {
  const std::string program = lasting_program(workspace);
  const std::string launcher = workspace.folders.launcher();
  return if_different(
      {.file = launcher,
       .summary = format("have agents start {}, or the toolgate on PATH if that moves", program),
       .content = format("{}launcher={}\ngate={}{}", script_start, shell_words({launcher}),
                         shell_words({program}), launcher_end)});
}

std::string users_shell(Agent agent) {
  std::string own = environment_variable("SHELL");
  const bool is_known = base_name(own) == "bash" || base_name(own) == "zsh";
  if (!adapter_of(agent).shell.is_always_bash && is_known && own.starts_with('/') &&
      !own.contains("/.local/share/toolgate/") && path_exists(own))
    return own;
  if (path_exists("/bin/bash")) return "/bin/bash";
  return find_program({{"bash"}, own_environment(), "/"}).value_or("bash");
}

std::vector<std::string> shell_command(Agent agent, const GateProgram& gate,
                                       const std::string& shell) {
  std::vector<std::string> words = gate.words({"shell", std::string(agent_names[agent])});
  words.insert(words.end(), {"--", shell});
  return words;
}

std::string shell_folder(Agent agent, const state::UserFolders& folders) {
  return join_path(folders.scripts(), agent_names[agent]);
}

// It reads the launcher, which saves starting another sh.
WiringChange shell_script(Agent agent, const GateProgram& gate, const std::string& shell,
                          const state::UserFolders& folders) {
  const std::vector<std::string> words = shell_command(agent, gate, shell);
  return {
      .file = join_path(shell_folder(agent, folders), base_name(shell)),
      .summary = format("add a shell that runs each command of {} in the sandbox, with {}",
                        agent_names[agent], shell),
      .client = std::string(agent_names[agent]),
      .content = format("{}set -- {} \"$@\"\n. {}\n", script_start,
                        shell_words({words.begin() + 1, words.end()}), shell_words({gate.path}))};
}

std::string wrapped_shell(Agent agent, const std::string& script) {
  const std::string text = text_or_empty(script, longest_script);
  const std::string start = format("{}set -- shell {} ", script_start, agent_names[agent]);
  const std::size_t dashes = text.find(" -- ", start.size() - 1);
  const std::string launcher = join_path(parent_path(parent_path(script)), "bin/toolgate");
  if (!text.starts_with(start) || dashes == std::string::npos ||
      !text.ends_with(format(" \"$@\"\n. {}\n", shell_words({launcher}))))
    return "";
  return first_word_unquoted(std::string_view(text).substr(dashes + 4));
}

}  // namespace toolgate::agents
