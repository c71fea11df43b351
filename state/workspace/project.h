// Finds the project that the gate works in, by reading git's own files: no git is run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "ruleset/engine/guards.h"
#include "state/store/store.h"

namespace toolgate::state {

inline constexpr std::string_view local_policy_name = "toolgate.local.toml";

struct Project {
  std::string root;  // Empty in / or home, which are never a project.
  std::string working_folder;
  std::string key;  // What trust and grants are kept under. A repository's worktrees share it.

  // A trusted project around this one, whose policy still tightens.
  std::string enclosing;

  // Only for a linked worktree.
  std::string main_worktree;
  std::vector<std::string> git_folders;
};

// Such as /tmp, which a stray .git or toolgate.toml would make the project of all below it.
bool is_everyones_folder(const std::string& path);

// The other work trees of its repository, less those within it.
std::vector<std::string> other_worktrees(const Project& project, const std::string& home);

// `chosen` is --project, and `start` stands for the working folder. Both may be empty.
Result<Project> find_project(const std::string& chosen, const std::string& home, const Store& store,
                             const std::string& start = "");

}  // namespace toolgate::state
