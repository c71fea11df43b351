// Which of a project's files git tracks.
#pragma once

#include <optional>
#include <set>
#include <string>

namespace toolgate {

class TrackedFiles {
 public:
  explicit TrackedFiles(std::string root);

  // Also through a link. In a repository that git cannot read, each file is taken to be tracked.
  bool has(const std::string& path) const;

  // From the root.
  const std::set<std::string>& names() const { return names_; }

 private:
  std::string root_;
  std::set<std::string> names_;
  bool is_unknown_ = false;
};

}  // namespace toolgate
