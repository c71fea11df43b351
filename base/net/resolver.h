// Looks names up as the system does, without blocking the gate.
#pragma once

#include <string>
#include <vector>

#include "base/async/task.h"

namespace toolgate::inline base {

// In the form of an Endpoint's host. None if the name is unknown.
Task<std::vector<std::string>> resolve_name(std::string name);

}  // namespace toolgate::inline base
