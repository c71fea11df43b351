// What keeps the supervisor from doing an act on its own authority.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/digest.h"
#include "ruleset/decision.h"

namespace toolgate::sandbox {

struct Objection {
  JudgedEffect effect;  // It asks or denies.
  bool is_folder = false;
  bool is_new = false;
  bool is_temporary = false;     // It is made as mkstemp makes a file.
  bool is_of_work_tree = false;  // It removes the policy of a worktree or a clone.
  // The file's text, where the act shows what that will be and the policy lets it be read.
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::string why_unkept;  // If all that stands against it is that it could not be undone.

  // Equal for objections that one answer settles.
  std::string key() const {
    return sha256({name_of(effect.kind), effect.target, why_unkept.empty() ? "\n" : "\t",
                   after.value_or("")});
  }
};

using Objections = std::vector<Objection>;
using Cleared = std::set<std::string>;  // Keys.

// The files of which this one may be a lock, a journal or a draft, going by its name.
std::vector<std::string> principals_of(const std::string& path);

}  // namespace toolgate::sandbox
