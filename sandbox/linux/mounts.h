// Builds the file tree of the full tier. It runs in the keeper, inside its new namespaces.
#pragma once

#include <vector>

#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// Makes the plan's mounts the whole of this process's root. `terminal` is the path of the
// program's terminal, or empty.
Result<> enter_new_root(const Plan& plan, const std::string& terminal);

// In that root, later: puts up each fence that does not stand. An error if another mount has gone.
Result<> restore_fences(const std::vector<Mount>& mounts);

// The steps of `enter_new_root` that a container or a security module may refuse.
Result<> try_mounting();

}  // namespace toolgate::sandbox
