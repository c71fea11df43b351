// What a program's `listen` and `connect` take besides the kernel. None of it is a wall: the
// network's namespace and Landlock hold whatever is let go on.
#pragma once

#include <set>

#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/session_sockets.h"

namespace toolgate::sandbox {

// Nothing unless the bytes are an IP address. One that means "any" becomes loopback's.
std::optional<Endpoint> endpoint_in(std::string_view address);
// Whether `localhost` leads there.
bool is_localhost(const Endpoint& address);
// Any program may take that name, and gains what git would: its transfers, each judged.
bool is_gits_transport(Paused& paused);

class SocketActs {
 public:
  // On the supervisor's thread. All of these must outlive it.
  SocketActs(Paused& paused, PlaceFinder& places, SessionSockets& shared)
      : paused_(paused), places_(places), shared_(shared) {}

  Outcome perform(const Act& act);

 private:
  Outcome listen(const Act& act);
  Outcome connect_to_port(const Act& act);
  Outcome connect_to_path(const Act& act);

  Paused& paused_;
  PlaceFinder& places_;
  SessionSockets& shared_;
  std::set<std::uint16_t> own_ports_;
};

}  // namespace toolgate::sandbox
