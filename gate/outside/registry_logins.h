// The tokens that the user's own settings hold for private registries.
#pragma once

#include <vector>

#include "ruleset/policy.h"
#include "sandbox/broker/credential.h"

namespace toolgate::gate {

struct RegistryLogin {
  std::string path;  // It is for all below that.
  sandbox::ResolvedCredential credential;
};

// From ~/.npmrc, and from the URLs in pip's settings.
std::vector<RegistryLogin> registry_logins(const Places& places);

// The file of authorities that ~/.npmrc names, or nothing.
std::string npms_authorities(const Places& places);

}  // namespace toolgate::gate
