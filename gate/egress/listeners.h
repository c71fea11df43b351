// From the policy, where a sandbox's broker listens.
#pragma once

#include <string>
#include <vector>

#include "ruleset/policy.h"
#include "sandbox/broker/broker.h"

namespace toolgate {

// Of a header's value: what each variable stands for; with none, the last word, since "Bearer" is
// no secret.
std::vector<std::string> secrets_in(const std::string& value);

// With their variables read from the gate's environment.
std::vector<ResolvedCredential> resolve_credentials(const Policy& policy);

// `server` is empty for a command. `install_hosts` are patterns that are open besides the rules.
Doors doors_for(const Policy& policy, const std::string& server,
                const std::vector<std::string>& install_hosts);

}  // namespace toolgate
