// The lines of .gitignore files that hold in one folder.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "tools/files/path_glob.h"

namespace toolgate::tools {

// Paths are given as their names from the root of the file system.
class IgnoreRules {
 public:
  // These rules and, before them, those of `file` for the folder that has `depth` names. A file
  // that cannot be read adds none.
  IgnoreRules with_file(int folder, const std::string& file, std::size_t depth) const;

  // Looks only at the path itself: the caller does not enter a folder that is ignored.
  bool ignores(PathNames path, bool is_folder) const;

 private:
  struct Line {
    PathGlob glob;
    bool negated = false;
    bool folders_only = false;
  };
  struct Layer {
    std::shared_ptr<const Layer> outer;
    std::size_t depth = 0;
    std::vector<Line> lines;
  };

  std::shared_ptr<const Layer> innermost_;
};

}  // namespace toolgate::tools
