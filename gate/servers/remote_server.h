// A server at a URL, which the gate itself connects to.
#pragma once

#include <memory>
#include <string>

#include "gate/gate.h"
#include "gate/servers/server_link.h"

namespace toolgate::gate {

struct RemoteServer {
  std::unique_ptr<ServerLink> link;
  std::string fingerprint;  // Changes with the URL, but not with a rotated token.
};

// Nothing is sent yet. The gate's secrets learn those in its headers and its query.
Result<RemoteServer> link_to_remote(const ServerSettings& server, Gate& gate,
                                    std::shared_ptr<bool> lacks_login);

// Declaring a server allows its host, unless a rule denies that or the level has no network.
Result<> check_remote(const ServerSettings& server, const Policy& policy, Level level);

}  // namespace toolgate::gate
