#include "base/time_text.h"

#include <ctime>

namespace toolgate::inline base {

std::string utc_text(std::chrono::system_clock::time_point moment) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(moment);
  std::tm fields{};
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &fields)));
  return text;
}

}  // namespace toolgate::inline base
