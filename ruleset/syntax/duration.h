// Durations as a policy writes them: "250ms", "30s", "5m", "1h".
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace toolgate::inline ruleset {

// Of a timeout, or of how long something is kept, which also takes "7d".
enum class Span : std::uint8_t { hours, days };

Result<std::chrono::milliseconds> parse_duration(std::string_view text, Span span = Span::hours);

}  // namespace toolgate::inline ruleset
