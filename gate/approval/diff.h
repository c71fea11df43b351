// The difference between two texts, for a person to read.
#pragma once

#include <string>
#include <string_view>

namespace toolgate {

// Each line starts with "+ ", "- " or two spaces, and is safe to show. "  …" stands for unchanged
// lines that are left out.
std::string line_diff(std::string_view before, std::string_view after);

}  // namespace toolgate
