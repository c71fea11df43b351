// Unix sockets in a folder, whose path may be longer than a socket's address.
#pragma once

#include <string>

#include "base/os/fd.h"
#include "base/result.h"

namespace toolgate::inline base {

Result<Fd> listen_at(const std::string& path);
Result<Fd> connect_at(const std::string& path);

}  // namespace toolgate::inline base
