#include "gate/agents/wiring/tracked_files.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

namespace toolgate {

TrackedFiles::TrackedFiles(std::string root) : root_(std::move(root)) {
  if (root_.empty()) return;
  // The repository's own configuration could otherwise name a program to run.
  const auto listed =
      output_of({{"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"},
                 environment_avoiding(root_),
                 root_});
  is_unknown_ = !listed && path_exists(join_path(root_, ".git"));
  if (!listed) return;
  for (const std::string_view name : split(*listed, '\0')) names_.emplace(name);
}

bool TrackedFiles::has(const std::string& path) const {
  const auto is_listed = [&](const std::string& one) {
    return is_within(one, root_) && (is_unknown_ || names_.contains(relative_path(one, root_)));
  };
  return is_listed(path) || is_listed(real_path(path).value_or(path));
}

}  // namespace toolgate
