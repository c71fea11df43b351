// How each agent's own shell is brought into the sandbox.
#pragma once

#include <string>
#include <vector>

#include "agents/hook/dialect.h"
#include "agents/shell/agent_process.h"

namespace toolgate::agents {

// Where a hook or a shell was started.
struct Surroundings {
  const AgentProcess& process;
  const Environment& environment;
  const state::Workspace& workspace;
};

// What an agent gives its shell to run.
struct ShellLine {
  std::string text;            // The model's part of it.
  std::string folder_file;     // As it is spelled there: where the line leaves its last folder.
  bool stays_outside = false;  // It holds no text of a model's, or is in another sandbox already.
  bool runs_alone = false;     // The rest of the line is of no use in a sandbox.
};

struct ShellDialect {
  // In which the model's `command` runs. The first is its usual one.
  std::vector<std::string_view> tools;
  // The hook rewrites the command, since no setting names the shell.
  bool is_rewritten = false;
  bool is_always_bash = false;
  std::vector<std::string_view> variables;  // That it sets for commands, and that hold no secret.

  // Each of these may be null.
  bool (*has_own_sandbox)(Json input, const Surroundings& around) = nullptr;
  // Why a command would not reach the gate, as a clause. Empty if it would.
  std::string (*why_astray)(Json input, const Surroundings& around) = nullptr;
  // Whether it may have chosen its shell before the gate's was there.
  bool (*may_have_older_shell)(const Surroundings& around) = nullptr;
  // Whether it shows a hook's ask about a command, though not one about any call.
  bool (*asks_about_commands)(const AgentProcess& process) = nullptr;
  ShellLine (*read_line)(const std::string& line, const Environment& environment) = nullptr;
  // What its lines read, and the folder that it gives its model to work in.
  std::vector<std::string> (*own_files)(const Surroundings& around) = nullptr;
  std::string (*scratch_folder)(Json input) = nullptr;
  // A folder of links to its own program, which its lines may start by name. Or nothing.
  std::string (*own_programs)(const Surroundings& around) = nullptr;
};

// Why `shell`, which a setting names, is not the gate's for this agent. Empty if it is.
std::string why_not_gates_shell(Agent agent, const std::string& shell,
                                const state::UserFolders& folders);

}  // namespace toolgate::agents
