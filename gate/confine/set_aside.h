// The kernel cannot keep a command from creating a file of a certain name, so a protected file that
// one created is caught afterwards, and moved to the state folder.
#pragma once

#include <string>
#include <vector>

#include "sandbox/compile.h"

namespace toolgate::gate {

// The protected paths that there are now. `plan` and `request` are those of a command that ended.
Result<std::set<std::string>> find_guarded(const sandbox::Plan& plan, sandbox::PlanRequest request,
                                           const sandbox::PathRules& rules,
                                           sandbox::Survey& survey);

// Leaves alone what is neither protected nor denied, and what `git init`, `clone` and `worktree
// add` write. Returns a sentence for each file that it moves, or cannot, and logs it too.
std::vector<std::string> set_aside_created(const sandbox::Plan& plan,
                                           const Result<std::set<std::string>>& guarded,
                                           const sandbox::PathRules& rules,
                                           std::span<const std::string> spared = {});

// What that would move or change. It changes nothing.
std::vector<std::string> files_to_set_aside(const sandbox::Plan& plan,
                                            const std::set<std::string>& guarded,
                                            const sandbox::PathRules& rules,
                                            std::span<const std::string> spared);
std::vector<std::string> set_aside_files(const std::vector<std::string>& paths,
                                         const sandbox::PathRules& rules);

struct NewFile {
  std::string path;      // As the rules see it.
  std::string location;  // Where it is: the same, unless it was staged.
};

std::vector<std::string> set_aside(const std::vector<NewFile>& files,
                                   const sandbox::PathRules& rules);

}  // namespace toolgate::gate
