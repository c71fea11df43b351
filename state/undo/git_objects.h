// git finds an object by its content, so whatever came later may use one that a step has added.
#pragma once

#include <set>

#include "state/undo/undo_plan.h"

namespace toolgate::state {

// The repository's folder, if the path is among its objects. Otherwise empty.
std::string repository_of_object(const std::string& path);

// Leaves objects in place unless nothing can use them afterwards. `reverted` are all the paths that
// the plan's steps changed, and `since` is when those began.
void spare_git_objects(UndoPlan& plan, const std::set<std::string>& reverted, Nanoseconds since);

}  // namespace toolgate::state
