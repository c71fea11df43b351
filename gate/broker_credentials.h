// The credentials that a broker adds to requests, with their variables read.
#pragma once

#include "base/os/process.h"
#include "ruleset/policy.h"
#include "sandbox/broker/credential.h"

namespace toolgate::gate {

// The home of a secret that a server is given, or with "" the commands. That of one for a host is
// host:port.
inline std::string home_of_server(const std::string& name) {
  return "server " + name;
}

// Of a header's value: what each variable stands for; with none, the last word, since "Bearer" is
// no secret.
std::vector<std::string> secrets_in(const std::string& value);

// In the policy's order.
std::vector<sandbox::ResolvedCredential> resolve_credentials(const Policy& policy);
// The same, but one that is not for `server`, or with no name for commands, leads nowhere.
std::vector<sandbox::ResolvedCredential> credentials_of(const Policy& policy,
                                                        std::string_view server);

// What stands in the variables of those that are added at their real URL. `programs` are those
// that a command line names.
Environment placeholders_for(const Policy& policy, std::string_view server,
                             const std::set<std::string>& programs);

}  // namespace toolgate::gate
