// The hosts and keys by which an agent reaches its model. Only the user's own variables and
// settings count, never a project's.
#pragma once

#include <set>
#include <string>

#include "agents/wiring/settings_file.h"
#include "base/os/process.h"
#include "identity/agent.h"

namespace toolgate {

struct ModelAccess {
  std::set<std::string> hosts;  // Each as host:port.
  Environment variables;        // Keys and base URLs.
};

// `settings` are the user's files, of which a later overrides an earlier. `login` may be missing.
Result<ModelAccess> model_access(Agent agent, const std::vector<SettingsFile>& settings, Json login,
                                 const Environment& environment);

}  // namespace toolgate
