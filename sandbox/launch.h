// What to start, and how.
#pragma once

#include <array>
#include <functional>

#include "base/os/process.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

inline constexpr int launch_failed_status = 125;

struct Launch {
  Command command;
  const Plan* plan = nullptr;  // With none, it is not confined, but still ends with the gate.
  std::array<int, 3> streams{0, 1, 2};
  bool on_terminal = false;  // Its standard input is a new terminal, which becomes its own.
  bool is_held =
      false;         // The program waits for `Process::release`, so that its broker is there first.
  int network = -1;  // From `Process::network`, to share that one's loopback.
  int processes = -1;         // From that one's `Process::processes`, if the plan shares them.
  int supervisor = -1;        // From `Supervisor::socket`, if the plan is supervised.
  std::function<int()> body;  // If set, it runs in place of the command's program.
};

}  // namespace toolgate::sandbox
