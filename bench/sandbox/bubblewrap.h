// The command with which bubblewrap builds the namespaces and binds of a plan.
#pragma once

#include <filesystem>

#include "base/json.h"
#include "bench/sandbox/timed_command.h"

namespace toolgate {

// `plan` is what `run --dry-run --json` prints. The masks are made in `folder`. The words end
// with "--", ready for a program.
Words bubblewrap_for(Json plan, const std::filesystem::path& folder);

}  // namespace toolgate
