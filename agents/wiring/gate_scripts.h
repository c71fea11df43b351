// The small scripts by which agents start the gate: a launcher that finds the program again when
// that has moved, and for some agents one that stands in for their shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/wiring/wiring_change.h"
#include "identity/agent.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

// How a client is told to start the gate.
struct GateProgram {
  std::string path;
  std::string policy;  // Empty unless init was given --policy.

  static GateProgram find(const state::Workspace& workspace) {
    return {workspace.folders.launcher(), workspace.options.policy};
  }

  std::vector<std::string> words(std::vector<std::string> command) const;
};

// Nothing if the file holds that already.
std::optional<WiringChange> if_different(WiringChange whole_file);

std::optional<WiringChange> launcher_change(const state::Workspace& workspace);

// The one that the agent would choose: the user's own if that is bash or zsh.
std::string users_shell(Agent agent);

// Up to the shell's own arguments.
std::vector<std::string> shell_command(Agent agent, const GateProgram& gate,
                                       const std::string& shell);

// The script has the name of the shell that it stands for, since agents go by that.
std::string shell_folder(Agent agent, const state::UserFolders& folders);
WiringChange shell_script(Agent agent, const GateProgram& gate, const std::string& shell,
                          const state::UserFolders& folders);
// That shell, or empty if the file is no such script.
std::string wrapped_shell(Agent agent, const std::string& script);

}  // namespace toolgate::agents
