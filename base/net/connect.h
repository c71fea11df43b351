// Opens a TCP connection: to one of a host's addresses, or through a proxy's tunnel.
#pragma once

#include <string>
#include <vector>

#include "base/net/connection.h"
#include "base/net/upstream_proxy.h"

namespace toolgate {

// Tries the numeric addresses in turn.
Task<Result<Fd>> connect_to_any(const std::vector<std::string>& addresses, std::uint16_t port);

// `connection` leads to the proxy, and afterwards to the host.
Task<Result<>> open_tunnel(Connection& connection, const UpstreamProxy& proxy,
                           const Endpoint& host);

}  // namespace toolgate
