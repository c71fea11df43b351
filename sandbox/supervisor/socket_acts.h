// What a program's `listen` and `connect` take besides the kernel. None of it is a wall: the
// network's namespace and Landlock hold whatever is let go on.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "sandbox/supervisor/outcome.h"

namespace toolgate::sandbox {

// The Unix sockets that one session's commands listen on. Landlock lets each reach only its own.
class SessionSockets {
 public:
  void add(const struct statx& file, const void* maker);
  bool is_of_another(const struct statx& file, const void* asker) const;
  bool empty() const;

 private:
  mutable std::mutex mutex_;
  std::map<FileKey, const void*> makers_;
};

class SocketActs {
 public:
  // On the supervisor's thread. All of these must outlive it, and `shared` may be null.
  SocketActs(Paused& paused, PlaceFinder& places, SessionSockets* shared)
      : paused_(paused), places_(places), shared_(shared) {}

  Outcome perform(const Act& act);

 private:
  Outcome listen(const Act& act);
  Outcome connect_to_port(const Act& act);
  Outcome connect_to_path(const Act& act);

  Paused& paused_;
  PlaceFinder& places_;
  SessionSockets* shared_;
  std::set<std::uint16_t> own_ports_;
};

}  // namespace toolgate::sandbox
