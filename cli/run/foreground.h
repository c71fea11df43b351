// Runs a plan's command in the gate's place: on its pipes, or on a terminal of its own that is
// relayed to the user's, so that nothing inside holds that one.
#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "sandbox/plan.h"
#include "sandbox/process.h"

namespace toolgate::cli {

struct Ending {
  ExitStatus status;
  std::string last_output;  // Of its errors, where relaying them reorders nothing.
};

// Signals and window sizes are passed on. When the program is stopped, so is the gate.
// `companion` starts before the program does, and is cancelled when that has ended.
Result<Ending> run_in_foreground(const sandbox::Plan& plan,
                                 const std::function<Task<>(sandbox::Process&)>& companion);

}  // namespace toolgate::cli
