// The error that a caller is expected to handle, and the means to pass it up.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "base/format.h"

namespace toolgate::inline base {

struct Error {
  std::string message;
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> fail(fmt::format_string<Args...> pattern, Args&&... args) {
  return std::unexpected(Error{format(pattern, std::forward<Args>(args)...)});
}

// "`what`: " followed by the description of the current errno.
std::unexpected<Error> fail_errno(std::string_view what);

}  // namespace toolgate::inline base

// Returns the error of a Result from the enclosing function.
#define TOOLGATE_CHECK(result)                                   \
  do {                                                           \
    if (auto&& checked_result = (result); !checked_result)       \
      return std::unexpected(std::move(checked_result).error()); \
  } while (false)
