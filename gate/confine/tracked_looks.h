// What git's index says of a few files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/plan.h"

namespace toolgate::gate {

// By path, for each that is tracked or may be. It has no look if git cannot be asked.
using TrackedLooks = std::map<std::string, std::optional<sandbox::TrackedLook>>;

// The paths are in the project. It starts git only for an index that seems to name one.
TrackedLooks tracked_looks(const std::vector<std::string>& paths, const std::string& project);

}  // namespace toolgate::gate
