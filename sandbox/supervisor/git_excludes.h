// git must not clean an untracked protected file away, but should add one as it would outside.
#pragma once

#include <string>
#include <vector>

#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

// Before a program starts: if it is git, gives it the excludes that its subcommand needs.
void choose_git_excludes(const std::vector<std::string>& words, PlaceFinder& places);

}  // namespace toolgate::sandbox
