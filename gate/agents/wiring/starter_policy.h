// A first policy for a project, from the kinds of file that are in it.
#pragma once

#include <string>

#include "gate/agents/wiring/tracked_files.h"

namespace toolgate {

std::string starter_policy(const std::string& root, const TrackedFiles& tracked);

}  // namespace toolgate
