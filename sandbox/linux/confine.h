// The last steps before a program runs, which it can never undo.
#pragma once

#include "base/os/fd.h"
#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// Limits, no privileges, Landlock and seccomp, as far as the plan's tier goes.
Result<> confine_self(const Plan& plan, const Fd& supervisor);

}  // namespace toolgate::sandbox
