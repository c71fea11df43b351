// From the policy, where a sandbox's broker listens.
#pragma once

#include <string>
#include <vector>

#include "ruleset/policy.h"
#include "sandbox/broker/broker.h"

namespace toolgate::gate {

// `server` is empty for a command. `install_hosts` are patterns that are open besides the rules.
sandbox::Listeners listeners_for(const Policy& policy, const std::string& server,
                                 const std::vector<std::string>& install_hosts);

}  // namespace toolgate::gate
