// Who listens on a TCP port of this network.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace toolgate::inline base {

// The inodes of those sockets, at any address; for port 0, at any port. Nothing if the kernel does
// not tell.
std::optional<std::vector<std::uint32_t>> listeners_on(std::uint16_t port);

}  // namespace toolgate::inline base
