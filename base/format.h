// fmt's formatting, with its implementation compiled once.
#pragma once

#include <string>

#include <fmt/core.h>

namespace toolgate::inline base {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// An object and not a function, so that argument-dependent lookup never finds fmt::format too.
inline constexpr struct {
  template <typename... Args>
  std::string operator()(fmt::format_string<Args...> pattern, Args&&... args) const {
    return format_erased(pattern, fmt::make_format_args(args...));
  }
} format;

}  // namespace toolgate::inline base
