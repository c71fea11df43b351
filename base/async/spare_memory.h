// When memory that was freed goes back to the kernel.
#pragma once

#include "base/async/task.h"

namespace toolgate::inline base {

// Keeps it for the next message while events come, since fresh pages cost more than copying into
// them does, and gives it back within a second. It never ends.
Task<> recycle_spare_memory();

}  // namespace toolgate::inline base
