// The difference between two texts, for a person to read.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::inline base {

// Each line starts with "+ ", "- " or two spaces, and is safe to show. "  …" stands for unchanged
// lines that are left out. If only one text lacks its last line break, a line that starts with a
// backslash says so.
std::string line_diff(std::string_view before, std::string_view after);

// For pieces of a text, where what follows the last line break is a line too.
std::string fragment_diff(std::string_view before, std::string_view after);

}  // namespace toolgate::inline base
