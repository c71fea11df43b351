#include "ruleset/syntax/duration.h"

#include <charconv>
#include <cstdint>
#include <utility>

#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

Result<std::chrono::milliseconds> parse_duration(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::pair<std::string_view, std::chrono::milliseconds> units[] = {
      {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}};
  std::uint32_t count = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  for (const auto& [name, length] : units) {
    if (name == unit && count > 0 && count * length <= 24h) return count * length;
  }
  return fail("{} is not a duration from 1ms to 24h; write a whole number and then ms, s, m or h",
              in_quotes(text));
}

}  // namespace toolgate::inline ruleset
