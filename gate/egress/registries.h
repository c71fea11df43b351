// The registries that package managers are set to. Each manager is asked, so none is named here.
#pragma once

#include <string>
#include <vector>

#include "base/os/process.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

// Host patterns for the managers whose files the project has.
std::vector<std::string> project_registries(const Places& places);

// What a server may reach until its handshake ends: its `install_net`, or else the registry of the
// client that starts it.
std::vector<std::string> install_hosts(const ServerSettings& server, Level level,
                                       const Places& places);

}  // namespace toolgate::gate
