// The kernel cannot keep a command from creating a file of a certain name, so a protected file that
// one created is caught afterwards, and moved to the state folder.
#pragma once

#include <string>
#include <vector>

#include "gate/sandbox/stage.h"
#include "sandbox/path_rules.h"

namespace toolgate {

struct NewFile {
  std::string path;      // As the rules see it.
  std::string location;  // Where it is: the same, unless it was staged.
};

// Leaves alone what is neither protected nor denied, and what `git init`, `clone` and `worktree
// add` write. Each file that it moves, or cannot, is logged.
void set_aside(const std::vector<NewFile>& files, const PathRules& rules);

// The same for what a stage holds, before it can be applied.
Result<> set_aside_staged(const Stage& stage, const PathRules& rules);

}  // namespace toolgate
