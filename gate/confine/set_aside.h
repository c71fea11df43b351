// The kernel cannot keep a command from creating a file of a certain name, so a protected file that
// one created is caught afterwards, and moved to the state folder.
#pragma once

#include <string>
#include <vector>

#include "cli/run/stage.h"
#include "sandbox/compile.h"

namespace toolgate {

// Leaves alone what is neither protected nor denied, and what `git init`, `clone` and `worktree
// add` write. Returns a sentence for each file that it moves, or cannot, and logs it too. `plan`
// and `request` are the command's.
std::vector<std::string> set_aside_created(const Plan& plan, PlanRequest request,
                                           const PathRules& rules, Survey& survey,
                                           std::span<const std::string> spared = {});

// What that would move or change, given the protected paths that there are now. It changes nothing.
std::vector<std::string> files_to_set_aside(const Plan& plan, const std::set<std::string>& guarded,
                                            const PathRules& rules,
                                            std::span<const std::string> spared);
std::vector<std::string> set_aside_files(const std::vector<std::string>& paths,
                                         const PathRules& rules);

// The same for what a stage holds, before it can be applied.
Result<> set_aside_staged(const Stage& stage, const PathRules& rules);

}  // namespace toolgate
