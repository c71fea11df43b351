// Unix sockets in a folder, whose path may be longer than a socket's address.
#pragma once

#include <string>

#include "base/os/fd.h"
#include "base/result.h"

namespace toolgate::inline base {

Result<Fd> listen_at(const std::string& path);
Result<Fd> connect_at(const std::string& path);

// One byte that carries input, output and errors. The error is the byte that came without them.
bool send_streams(int socket, const std::array<int, 3>& streams);
std::expected<std::array<Fd, 3>, std::string> receive_streams(int socket);

}  // namespace toolgate::inline base
