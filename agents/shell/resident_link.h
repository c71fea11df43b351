// How a hook or a shell reaches the resident of its agent, and starts one if there is none.
#pragma once

#include "agents/shell/agent_process.h"
#include "agents/shell/errand.h"
#include "base/os/fd.h"
#include "identity/agent.h"
#include "state/workspace/user_folders.h"

namespace toolgate::agents {

// The one word after the program's name. Any more would show in its sandboxes, to `pkill -f`.
inline constexpr std::string_view resident_command = "--resident";

struct ResidentTerms {
  Agent agent = Agent::claude;
  AgentProcess process;
  std::string policy;  // That of --policy, as an absolute path.
  std::string socket;

  // Those of the agent that started this process.
  static Result<ResidentTerms> of_caller(Agent agent, const std::string& policy,
                                         const state::UserFolders& folders);
  // In the resident, whose standard input listens at the socket.
  static Result<ResidentTerms> take_own();
};

Result<Fd> reach_resident(const ResidentTerms& terms);

// Lends it this process's streams, and for a shell passes its signals on. Blocks.
Report send_errand(const Fd& resident, const Errand& errand);

}  // namespace toolgate::agents
