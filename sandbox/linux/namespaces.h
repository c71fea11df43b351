// New user, mount, PID, IPC and network namespaces.
#pragma once

#include <sys/types.h>

#include "base/os/fd.h"
#include "base/result.h"

namespace toolgate::sandbox {

struct Account {
  uid_t user;
  gid_t group;
};

// Like fork, but the child is the first process of new namespaces. With a `network` that such a
// child made, it joins that one. With that child's `processes` too, only its mounts and IPC are
// new.
pid_t fork_into_namespaces(int network = -1, int processes = -1);
// The namespace that a socket belongs to.
Result<Fd> network_of(const Fd& socket);

// In that child: keeps the ids that it had outside.
Result<> map_account(Account account);

Result<> bring_up_loopback();

}  // namespace toolgate::sandbox
