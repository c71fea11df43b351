// A session's trail as chained lines in the files of the state folder.
#pragma once

#include <memory>

#include "state/audit/trail.h"

namespace toolgate::state {

std::unique_ptr<Trail> open_trail_files(const std::string& state_folder, TrailOwner owner);

}  // namespace toolgate::state
