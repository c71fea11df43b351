// The process between the gate and each program that it starts. It sets the sandbox up, puts
// fences back, and makes sure that nothing outlives the program or the gate.
#pragma once

#include <sys/types.h>

#include "base/os/fd.h"
#include "base/result.h"
#include "sandbox/launch.h"
#include "sandbox/linux/namespaces.h"

namespace toolgate::sandbox {

struct Keeper {
  Forked process;
  Fd control;
};

// A failure after this is told on the program's standard error, with the status 125, 126 or 127.
Result<Keeper> start_keeper(const Launch& launch);

// For a launch's body: enters the command's folder and runs its program, or fails likewise.
[[noreturn]] void become(const Command& command);

}  // namespace toolgate::sandbox
