// Reads a pattern of `[exec]`.
#pragma once

#include "ruleset/syntax/pattern.h"

namespace toolgate::inline ruleset {

// Fills in the steps, one for each word, and `reach`: `entry` after a last word `$`.
Result<> parse_command_pattern(Pattern& pattern);

}  // namespace toolgate::inline ruleset
