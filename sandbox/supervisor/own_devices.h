// Shared memory and terminals, for a sandbox that has no /dev of its own.
#pragma once

#include <optional>

#include "sandbox/plan.h"
#include "sandbox/supervisor/outcome.h"

namespace toolgate::sandbox {

// How the name starts of a private file that stands for one in /dev/shm.
inline constexpr std::string_view shared_memory_prefix = ".shm-";

// Leads the act's names in /dev/shm to such files. The kernel would refuse the names as they were.
void make_shared_memory_private(const Plan& plan, Act& act);

// A new terminal, or the other end of one that the program holds. Nothing for any other act.
std::optional<Outcome> open_own_terminal(Paused& paused, const Act& act);

}  // namespace toolgate::sandbox
