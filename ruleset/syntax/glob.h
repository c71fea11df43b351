// Wildcards over UTF-8 text: `*`, `?`, `[a-z]`, `[!a-z]`, and `\` before a literal character.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline ruleset {

// The other functions take only globs that pass.
Result<> check_glob(std::string_view glob);

// Whether all of `text` matches, in time at most the product of the two lengths.
bool glob_matches(std::string_view glob, std::string_view text);

// The literal text before, between and after the wildcards: one piece if there is none.
std::vector<std::string> glob_literals(std::string_view glob);

// The glob that matches only `text`.
std::string escape_glob(std::string_view text);

}  // namespace toolgate::inline ruleset
