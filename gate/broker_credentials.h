// The credentials that a broker adds to requests, with their variables read.
#pragma once

#include "ruleset/policy.h"
#include "sandbox/broker/credential.h"

namespace toolgate::gate {

// Of a header's value: what each variable stands for; with none, the last word, since "Bearer" is
// no secret.
std::vector<std::string> secrets_in(const std::string& value);

std::vector<sandbox::ResolvedCredential> resolve_credentials(const Policy& policy);

}  // namespace toolgate::gate
