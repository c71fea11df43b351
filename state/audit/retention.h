// Keeps the trail within its size, and says in the trail what that cost.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace toolgate::state {

// Of the record that lists removed files. It is no call.
inline constexpr std::string_view retention_identity = "host::retention";

// Past `limit` bytes it removes the oldest files, but none that a running gate still writes, and
// none before that is recorded.
Result<> keep_within(const std::string& folder, std::uint64_t limit);

}  // namespace toolgate::state
