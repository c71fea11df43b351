// The network of a sandbox that has none of its own. Its TCP sockets are made here, tied to the
// host's loopback device, which no unprivileged program can undo. Landlock lets it connect none of
// them, so each connection is made here too: to a server of its session, or to the broker.
#pragma once

#include <map>

#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/session_sockets.h"

namespace toolgate::sandbox {

class LentSockets {
 public:
  // On the supervisor's thread. Both must outlive it.
  LentSockets(Paused& paused, SessionSockets& shared) : paused_(paused), shared_(shared) {}

  Outcome make(const Act& act);
  void note_bind(const Act& act);
  void note_listen(const Act& act);
  Outcome connect(const Act& act, const Endpoint& address);
  // After a PortUse: to that port of the broker's, or with 0 nowhere.
  Outcome lead(const Act& act, std::uint16_t port);

 private:
  std::uint64_t inode_of(const Act& act) const;
  Fd socket_of(const Act& act);
  Outcome dial(const Act& act, const Fd& socket, Endpoint address);

  Paused& paused_;
  SessionSockets& shared_;
  // By their inodes. A container lets no descriptor be borrowed, so there each is kept until it is
  // used. That of one that has connected is empty.
  std::map<std::uint64_t, Fd> kept_;
  std::uint64_t last_bound_ = 0;
};

}  // namespace toolgate::sandbox
