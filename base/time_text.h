// A moment as programs exchange it.
#pragma once

#include <chrono>
#include <string>

namespace toolgate::inline base {

// To the second, as in "2031-05-04T12:00:00Z".
std::string utc_text(std::chrono::system_clock::time_point moment);

}  // namespace toolgate::inline base
