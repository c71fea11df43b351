// Reads an overlay's upper layer as changes to the folder below it.
#pragma once

#include <vector>

#include "gate/sandbox/stage.h"

namespace toolgate {

// A file that was copied up but holds the same is no change. What is in a deleted folder comes
// before it, and what is in an added one after.
Result<std::vector<StagedChange>> overlay_changes(const Overlay& overlay);

}  // namespace toolgate
