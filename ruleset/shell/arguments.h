// What a program gets for a word, as far as that can be told before the line runs.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/filesystem.h"
#include "ruleset/shell/syntax.h"

namespace toolgate::inline ruleset {

struct ShellArgument {
  std::string text;  // With quotes removed. What is computed stands as it was written.
  std::size_t computed_from = std::string::npos;
  bool is_many = false;  // It may become any number of arguments, each starting with `lead`.
  std::string glob;      // If nothing but a glob makes it computed.

  bool is_computed() const { return computed_from != std::string::npos; }
  std::string_view lead() const { return std::string_view(text).substr(0, computed_from); }
  bool is(std::string_view word) const { return !is_computed() && text == word; }
  bool may_be_option() const { return lead().starts_with('-') || computed_from == 0; }

  // The rest of it, from a place within `lead`.
  ShellArgument from(std::size_t start) const;
};

using ShellArguments = std::span<const ShellArgument>;
using KnownVariables = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view substituted_stream = "/dev/fd/63";
inline constexpr std::size_t max_glob_matches = 10'000;

ShellArgument argument_of(const ShellWord& word, const KnownVariables& variables,
                          std::string_view home);

ShellArgument path_below(ShellArgument folder, std::string_view name);

// As a line would spell them.
std::string show_command(ShellArguments words);

class GlobExpander {
 public:
  explicit GlobExpander(const Filesystem& files) : files_(files) {}

  // Puts its matches in the place of each glob. One stays computed if it has none, has too many,
  // or has one that a program would take for an option. `folder` is empty if it is not known.
  std::vector<ShellArgument> expand(ShellArguments words, const std::string& folder);

 private:
  std::vector<std::string> matches_of(std::string_view glob, const std::string& folder);
  bool add_matches(const std::string& start, std::string_view name, const std::string& folder,
                   std::vector<std::string>& found);

  const Filesystem& files_;
  std::size_t entries_left_ = 200'000;  // For the whole line.
};

}  // namespace toolgate::inline ruleset
