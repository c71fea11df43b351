// Runs a plan's command in the gate's place: on its pipes, or on a terminal of its own that is
// relayed to the user's, so that nothing inside holds that one.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/run/run_gate.h"
#include "sandbox/plan.h"

namespace toolgate::cli {

struct Ending {
  ExitStatus status;
  std::string last_output;  // Of its errors, where relaying them reorders nothing.
};

// Signals and window sizes are passed on. When the program is stopped, so is the gate.
Result<Ending> run_in_foreground(const sandbox::Plan& plan, RunGate& gate);

}  // namespace toolgate::cli
