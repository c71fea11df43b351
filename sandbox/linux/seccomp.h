// Takes kernel attack surface away. It does not judge paths or addresses, and leaves a program's
// own pipes and sockets alone.
#pragma once

#include "base/result.h"

namespace toolgate::sandbox {

struct Allowances {
  bool allows_ip_sockets = false;
  bool has_lent_sockets = false;  // On the host's loopback.
  bool allows_tracing = false;
  bool allows_truncating_by_name = false;
};

bool has_seccomp();

// For this process and all that it starts.
Result<> apply_seccomp(const Allowances& allowed);

}  // namespace toolgate::sandbox
