// Durations as a policy writes them: "250ms", "30s", "5m", "1h".
#pragma once

#include <chrono>
#include <string_view>

#include "base/result.h"

namespace toolgate::inline ruleset {

Result<std::chrono::milliseconds> parse_duration(std::string_view text);

}  // namespace toolgate::inline ruleset
