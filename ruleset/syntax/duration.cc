#include "ruleset/syntax/duration.h"

#include <charconv>
#include <cstdint>
#include <utility>

#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

Result<std::chrono::milliseconds> parse_duration(std::string_view text, Span span) {
  using namespace std::chrono_literals;
  constexpr std::pair<std::string_view, std::chrono::milliseconds> units[] = {
      {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}};
  const bool is_long = span == Span::days;
  const std::chrono::hours longest = is_long ? 3650 * 24h : 24h;
  std::uint32_t count = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  for (const auto& [name, length] : units) {
    if (name == unit && count > 0 && count * length <= longest && (is_long || name != "d"))
      return count * length;
  }
  return fail("{} is not a duration from 1ms to {}; write a whole number and then {}",
              in_quotes(text), is_long ? "3650d" : "24h",
              is_long ? "s, m, h or d" : "ms, s, m or h");
}

}  // namespace toolgate::inline ruleset
