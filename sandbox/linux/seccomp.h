// Takes kernel attack surface away. It does not judge paths or addresses, and leaves a program's
// own pipes and sockets alone.
#pragma once

#include <cstdint>

#include "base/result.h"

namespace toolgate::sandbox {

enum class IpSockets : std::uint8_t { allowed, refused };
enum class Tracing : std::uint8_t { allowed, refused };

bool has_seccomp();

// For this process and all that it starts.
Result<> apply_seccomp(IpSockets sockets, Tracing tracing);

}  // namespace toolgate::sandbox
