// The hosts that a server may reach until its handshake ends, so that `npx` or `uvx` can fetch it.
#pragma once

#include <string>
#include <vector>

#include "base/os/process.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

// Host patterns: the server's `install_net`, or else the registry of the client that starts it.
std::vector<std::string> install_hosts(const ServerSettings& server, Level level,
                                       const Places& places);

}  // namespace toolgate::gate
