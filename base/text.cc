#include "base/text.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/format.h"
#include "base/invisible.h"

namespace toolgate::inline base {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

bool is_hidden(std::uint32_t value) {
  const bool is_control = value < 0x20 || (value >= 0x7F && value <= 0x9F);
  const bool selects_variant = value >= 0xFE00 && value <= 0xFE0F;  // Emoji are full of them.
  return is_control || value == 0x2028 || value == 0x2029 ||
         (is_invisible(value) && !selects_variant);
}

constexpr std::string_view spaces[] = {
    " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00A0", "\u1680",
    "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
    "\u2009", "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000", "\uFEFF"};

std::string escape_hidden(std::string_view text, std::string_view kept) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(character.size());
    const std::uint32_t value = code_point(character);
    if (length != 0 && (!is_hidden(value) || kept.contains(character))) {
      shown += character;
    } else if (const auto named = std::string_view("\n\r\t").find(character); named < 3) {
      shown += {'\\', "nrt"[named]};
    } else {
      shown += character.size() == 1 ? format("\\x{:02X}", value) : format("\\u{{{:X}}}", value);
    }
  }
  return shown;
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

char take_folded(std::string_view& text) {
  if (is_ascii_byte(text.front())) return lower(std::exchange(text, text.substr(1)).front());
  using Fold = std::pair<std::string_view, char>;
  for (const auto& [spelling, letter] : {Fold{"\u212A", 'k'}, Fold{"\u017F", 's'}}) {
    if (text.starts_with(spelling)) {
      text.remove_prefix(spelling.size());
      return letter;
    }
  }
  return std::exchange(text, text.substr(1)).front();
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < length || !std::ranges::all_of(text.substr(1, length - 1), is_continuation)) {
    return 0;
  }
  const std::uint32_t value = code_point(text.substr(0, length));
  const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  return overlong || surrogate || value > 0x10FFFF ? 0 : length;
}

std::uint32_t code_point(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  std::uint32_t value = character.size() == 1 ? lead : lead & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) {
    value = (value << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return value;
}

std::string utf8_of(std::uint32_t code_point) {
  if (code_point < 0x80) return {static_cast<char>(code_point)};
  std::string bytes;
  std::uint32_t room = 0x3F;  // For the bits of the first byte.
  for (; code_point > room; code_point >>= 6U, room >>= 1U)
    bytes.insert(0, 1, static_cast<char>(0x80U | (code_point & 0x3FU)));
  return bytes.insert(0, 1, static_cast<char>((~room << 1U) | code_point));
}

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t eight = 0; text.size() >= sizeof eight; text.remove_prefix(sizeof eight)) {
    std::memcpy(&eight, text.data(), sizeof eight);
    bits |= eight;
  }
  return (bits & 0x8080808080808080U) == 0 && std::ranges::all_of(text, is_ascii_byte);
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = is_ascii_byte(text.front()) ? 1 : utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string ascii_lower(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  // Folding only ever changes the length by way of a character that is not ASCII.
  const std::string_view longer = a.size() > b.size() ? a : b;
  if (a.size() != b.size() && is_ascii(longer)) return false;
  while (!a.empty() && !b.empty()) {
    if (take_folded(a) != take_folded(b)) return false;
  }
  return a.empty() && b.empty();
}

std::string visible(std::string_view text) {
  return escape_hidden(text, "");
}

std::string visible_lines(std::string_view text) {
  return escape_hidden(text, "\n\t");
}

std::string as_it_looks(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    if (character.size() == 1) {
      shown += character;
    } else if (!is_hidden(code_point(character)) && character != "\uFE0F") {
      shown += std::ranges::count(spaces, character) > 0 ? " " : character;
    }
  }
  return shown;
}

std::string_view without_spaces_around(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string cut(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && is_continuation(text[limit])) --limit;
  return format("{}… [{} more bytes]", text.substr(0, limit), text.size() - limit);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::string shell_words(const std::vector<std::string>& words) {
  const auto is_plain = [](char c) {
    return (lower(c) >= 'a' && lower(c) <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view("%+,-./:=@_").contains(c);
  };
  std::vector<std::string> quoted = words;
  for (std::string& word : quoted) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) continue;
    word = format("'{}'", replace_all(word, "'", R"('\'')"));
  }
  return join(quoted, " ");
}

std::string describe(std::chrono::milliseconds duration) {
  const auto count = duration.count();
  if (count % 1000 != 0) return format("{}ms", count);
  if (count % 60'000 != 0) return format("{}s", count / 1000);
  return count % 3'600'000 != 0 ? format("{}m", count / 60'000) : format("{}h", count / 3'600'000);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace toolgate::inline base
