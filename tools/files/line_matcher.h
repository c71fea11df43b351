// Finds a regular expression within the lines of a whole buffer.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <re2/filtered_re2.h>

#include "base/result.h"

namespace toolgate::tools {

// Threads that share one slow each other down.
class LineMatcher {
 public:
  LineMatcher(const std::string& pattern, bool ignore_case);

  // The others may be called only if this passes.
  Result<> check() const;

  // False if `text` lacks words that each match needs. Many times faster than find().
  bool may_match(std::string_view text) const;

  // Where the first match between the two offsets starts. Anchors see the text around them.
  std::optional<std::size_t> find(std::string_view text, std::size_t from, std::size_t to) const;

 private:
  re2::FilteredRE2 filter_;
  std::vector<std::string> words_;  // In lower case.
  std::string error_;
};

}  // namespace toolgate::tools
