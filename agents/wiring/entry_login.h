// How a remote server's entry sets up its login, in any client's spelling.
#pragma once

#include <map>
#include <string>

#include "agents/wiring/configured_servers.h"

namespace toolgate::agents {

// All that the gate's flags take the place of.
inline constexpr std::string_view login_keys[] = {
    "oauth",          "auth",          "authProviderType", "scopes",
    "oauth_resource", "oauthClientId", "oauthPublicClient"};

// By the keys of the policy's `oauth`. The error says why only the client itself can log in.
Result<std::map<std::string, std::string>> login_of_entry(const ConfiguredServer& server);

}  // namespace toolgate::agents
