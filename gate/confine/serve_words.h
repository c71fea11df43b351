// Which `toolgate serve` a sandbox may have started outside, and with which words.
#pragma once

#include <string>
#include <vector>

#include "base/os/process.h"
#include "base/result.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

// One from an agent's configuration, as it was before the launch.
struct DeclaredServe {
  std::vector<std::string> written;  // The words after `serve`.
  std::vector<std::string> words;    // The same with the gate's own variables filled in.
  Environment environment;
  std::string cwd;      // Empty for the gate's.
  std::string refusal;  // Why it cannot be started after all, or empty.
};

// `asked` comes from the sandbox, and only chooses. With no flags it means the policy's servers.
// The gate's own options take the place of the declared ones.
Result<Command> serve_command_for(const std::vector<std::string>& asked,
                                  const std::vector<DeclaredServe>& declared,
                                  const state::Workspace& workspace);

}  // namespace toolgate::gate
