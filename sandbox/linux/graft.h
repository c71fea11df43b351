// Puts a sandbox's own folders and files in places that a compiled plan gives to the host's.
#pragma once

#include <vector>

#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// For a plan with mounts; parents first. A `home` keeps what the plan opens below it. A `read_only`
// shows a `source` that the plan opens, with all that the plan closes in it.
Result<> graft_onto(Plan& plan, const std::vector<Mount>& grafts, const Filesystem& files);

}  // namespace toolgate::sandbox
