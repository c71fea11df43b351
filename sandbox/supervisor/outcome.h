// How the supervisor answers one act.
#pragma once

#include <variant>

#include "base/net/url.h"
#include "sandbox/supervisor/objection.h"
#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

// The kernel takes the call as it is. Another thread may have changed it by then, so this is only
// said of what Landlock would refuse in any place that matters.
struct GoOn {};

struct Done {
  int error = 0;
};

struct Opened {
  Fd file;
  bool closes_on_exec = false;
  std::optional<Place> made;  // To be removed, if the program has no room for the descriptor.
};

struct NoReaderYet {};  // Of a FIFO, or of a socket whose queue is full.

// The program goes on once the gate has joined this loopback port to the host's, or has not.
struct PortUse {
  enum class Kind : std::uint8_t { listen, connect };

  Kind kind = Kind::listen;
  Endpoint address;
  bool is_hosts = false;       // Something of the host's listens there.
  bool is_git = false;         // It connects to speak HTTP.
  std::uint16_t own_port = 0;  // By which the broker knows git's connection, and a lent socket's.
};

struct Objected {
  Objections objections;
  bool is_checkout = false;  // Then the act goes on whatever the answer.
};

using Outcome = std::variant<GoOn, Done, Opened, NoReaderYet, PortUse, Objected>;

}  // namespace toolgate::sandbox
