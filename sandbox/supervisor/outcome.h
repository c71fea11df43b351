// How the supervisor answers one act.
#pragma once

#include <variant>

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

struct NoReaderYet {};  // Of a FIFO.

struct Objected {
  Objections objections;
  bool is_checkout = false;  // Then the act goes on whatever the answer.
};

using Outcome = std::variant<GoOn, Done, Opened, NoReaderYet, Objected>;

}  // namespace toolgate::sandbox
