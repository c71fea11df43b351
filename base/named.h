// The words for an enum's values, in the order of those values.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace toolgate::inline base {

template <typename Enum, std::size_t Count>
struct Names {
  std::array<std::string_view, Count> words;

  constexpr std::string_view operator[](Enum value) const {
    return words.at(std::to_underlying(value));
  }

  constexpr std::optional<Enum> find(std::string_view word) const {
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) return std::nullopt;
    return static_cast<Enum>(found - words.begin());
  }
};

}  // namespace toolgate::inline base
