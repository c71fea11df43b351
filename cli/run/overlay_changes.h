// Reads an overlay's upper layer as changes to the folder below it.
#pragma once

#include <vector>

#include "cli/run/stage.h"

namespace toolgate::cli {

// A file that was copied up but holds the same is no change. What is in a deleted folder comes
// before it, and what is in an added one after.
Result<std::vector<StagedChange>> overlay_changes(const sandbox::Overlay& overlay);

// Such a copy would go stale, and then pass for a change.
Result<> drop_unchanged_copies(const sandbox::Overlay& overlay);

// Whether a file of the upper layer began as a copy of one below.
bool is_copied_up(const std::string& path);

}  // namespace toolgate::cli
