// Reads the paths and URLs in a call's arguments, and puts the judged paths back.
#pragma once

#include <map>

#include "base/json.h"

namespace toolgate::inline ruleset {

inline constexpr std::size_t max_path_bytes = 4096;  // The kernel's own limit.

struct ArgumentText {
  Json json;
  std::string value;
  bool is_named_as_url = false;
};

struct ArgumentTexts {
  std::vector<ArgumentText> strings;
  bool only_strings = true;
};

// Of one string, or of a list.
Result<ArgumentTexts> argument_texts(Json argument);

// For a tool with no mapping: the strings whose keys are usual ones for a path or a URL.
Result<std::vector<ArgumentText>> telling_texts(Json arguments);

// A tool that runs commands often takes their folder as an argument. Empty if this one does not,
// and nothing if that is no path.
std::optional<std::string> folder_named_in(Json arguments);

// Replaces some of the strings, and leaves every other byte as it is.
class ArgumentEdits {
 public:
  explicit ArgumentEdits(Json arguments) : arguments_(arguments.raw()) {}

  void replace(Json part, std::string_view text);
  // Nothing if none was replaced.
  std::optional<std::string> edited() const;

 private:
  struct Edit {
    std::size_t length = 0;
    std::string replacement;
  };

  std::string_view arguments_;
  std::map<std::size_t, Edit> edits_;  // By offset.
};

}  // namespace toolgate::inline ruleset
