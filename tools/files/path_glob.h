// Globs over the names of a relative path, as .gitignore files and the search tools write them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::tools {

using PathNames = std::span<const std::string_view>;

// `**` stands for any number of names. A glob without a slash matches the last name.
class PathGlob {
 public:
  static Result<PathGlob> parse(std::string_view text);

  bool matches(PathNames names) const;
  bool may_match_below(PathNames folder) const;

 private:
  struct Step {
    bool any_depth = false;
    std::string glob;
    std::string prefix;  // These two rule out most names at once.
    std::string suffix;

    bool matches(std::string_view name) const;
  };

  std::vector<Step> steps_;
  bool anchored_ = false;
};

// A model's glob for the files below a folder. It may hold `{a,b}`, and may be absolute.
class FileFilter {
 public:
  FileFilter() = default;  // Passes every file.
  static Result<FileFilter> parse(std::string_view text, std::string_view folder, bool inverted);

  bool passes(PathNames file) const;
  bool may_pass_below(PathNames folder) const;

 private:
  std::vector<PathGlob> globs_;
  bool inverted_ = true;
};

}  // namespace toolgate::tools
