// Small operations on UTF-8 text.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline base {

// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

// Takes one well-formed character.
std::uint32_t code_point(std::string_view character);
std::string utf8_of(std::uint32_t code_point);

constexpr bool is_ascii_byte(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}
bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

std::string ascii_lower(std::string_view text);

// Whether a decoder that ignores case would take the two for one key. Go's does, and it also
// folds the Kelvin sign to k and the long s to s.
bool equal_ignoring_case(std::string_view a, std::string_view b);

// One line that a terminal shows as it is: control, invisible and reordering characters and
// invalid bytes become escapes.
std::string visible(std::string_view text);

// The same for each line of `text`, keeping line feeds and tabs.
std::string visible_lines(std::string_view text);

// Without the characters that take no room, and with a plain space for each of Unicode's others.
std::string as_it_looks(std::string_view text);

// As JavaScript and Rust trim: with Unicode's spaces.
std::string_view without_spaces_around(std::string_view text);

// At most `limit` bytes of `text`, ending on a whole character, then a mark of what was left out.
std::string cut(std::string_view text, std::size_t limit);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// A line that a POSIX shell reads back as exactly these words.
std::string shell_words(const std::vector<std::string>& words);

// As a policy writes it: "2h", "5m", "30s", "250ms".
std::string describe(std::chrono::milliseconds duration);

// Every piece between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

// What `make`, a function or a member, gives for each item.
template <typename Range, typename Make>
auto mapped(const Range& items, Make make) {
  std::vector<std::decay_t<std::invoke_result_t<Make, decltype(*std::begin(items))>>> made;
  made.reserve(std::size(items));
  for (const auto& item : items) made.push_back(std::invoke(make, item));
  return made;
}

template <typename Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& piece : pieces) {
    joined.append(before).append(piece);
    before = separator;
  }
  return joined;
}

// As in "1 tool" and "2 tools".
std::string count_of(std::size_t count, std::string_view noun);

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace toolgate::inline base
