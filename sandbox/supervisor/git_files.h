// What the supervisor knows of git: which of its protected files run nothing, and what it ignores.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "ruleset/policy.h"

namespace toolgate::sandbox {

// The only harmless text of a worktree's `commondir`.
inline constexpr std::string_view usual_commondir = "../..\n";

// Whatever it holds: the `.git` and `hooks` folders themselves, and a sample hook.
bool is_inert_in_git(const std::string& path, FileKind kind);

// Whether nothing is lost, and no other file comes into force, if this protected one goes.
bool may_leave_git(const std::string& path, FileKind kind, const Places& places);

// For a path among a linked worktree's records in `.git`: that worktree's own `.git`. Else empty.
std::string worktree_link_for(const std::string& path);

bool is_commondir(const std::string& path);

// Whether a protected file of git's may get this text unasked. `before` is its present text, or
// nothing if the sandbox made it or is making it.
bool is_harmless_to_git(const std::string& path, const std::optional<std::string>& before,
                        const std::string& text, const Places& places);

class IgnoredFiles {
 public:
  // An ignore file that the sandbox wrote vouches for nothing.
  void note_write(const std::string& path);
  // Asks git, outside the sandbox.
  bool has(const std::string& path, const std::string& work_tree);

 private:
  std::set<std::string> folders_;
  std::set<std::string> distrusted_;
};

}  // namespace toolgate::sandbox
