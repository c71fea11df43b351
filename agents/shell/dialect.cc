#include "agents/shell/dialect.h"

#include <unistd.h>

#include "agents/wiring/gate_scripts.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {

std::string why_not_gates_shell(Agent agent, const std::string& shell,
                                const state::UserFolders& folders) {
  const std::string advice = format("`toolgate init {}` sets it", agent_names[agent]);
  if (shell.empty()) return "no setting names the gate's shell; " + advice;
  if (parent_path(shell) != shell_folder(agent, folders))
    return format("a setting names the shell {}, which is not the gate's", visible(shell));
  if (access(shell.c_str(), X_OK) != 0 || wrapped_shell(agent, shell).empty())
    return format("its shell {} is missing or was changed; {}", visible(shell), advice);
  return "";
}

}  // namespace toolgate::agents
