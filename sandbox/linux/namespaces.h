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

// A child whose id a go-between may have yet to tell, which takes milliseconds.
class Forked {
 public:
  Forked(pid_t id = -1, Fd report = {}) : id_(id), report_(std::move(report)) {}

  bool is_child() const { return id_ == 0; }
  bool has_failed() const { return id_ < 0; }
  // Waits for that. -1 if there is no child, and then errno says why.
  pid_t id();

 private:
  pid_t id_;
  Fd report_;
};

// Like fork, but the child is the first process of new namespaces. With a `network` that such a
// child made, it joins that one. With that child's `processes` too, only its mounts and IPC are
// new.
// A failure that shows only later is also told on `errors`.
Forked fork_into_namespaces(int network = -1, int processes = -1, int errors = -1);
// The namespace that a socket belongs to.
Result<Fd> network_of(const Fd& socket);

// In that child: keeps the ids that it had outside.
Result<> map_account(Account account);

Result<> bring_up_loopback();

}  // namespace toolgate::sandbox
