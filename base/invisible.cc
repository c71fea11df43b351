#include "base/invisible.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "base/wide_vectors.h"

namespace toolgate::inline base {
namespace {

constexpr std::uint32_t black_flag = 0x1F3F4;
constexpr std::uint32_t cancel_tag = 0xE007F;

std::optional<std::uint32_t> escaped_unit(std::string_view text) {
  std::uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6)
    return std::nullopt;
  return unit;
}

// Joiners, marks of direction and variation selectors.
bool shapes_writing(std::uint32_t value) {
  return (value >= 0x200C && value <= 0x200F) || (value >= 0xFE00 && value <= 0xFE0F) ||
         (value >= 0xE0100 && value <= 0xE01EF) || value == 0x61C;
}

// Thai, Lao, Burmese and Khmer end a word with a space of no width.
bool has_no_spaces(std::uint32_t value) {
  return (value >= 0xE00 && value <= 0x109F) || (value >= 0x1780 && value <= 0x17FF);
}

// Whether it has a byte past ASCII, or a `\u`. The compiler tests each block at once.
TOOLGATE_WIDE_VECTORS bool may_hide_something(std::string_view json) {
  constexpr std::size_t block = 64;
  for (; json.size() > block; json.remove_prefix(block)) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(json.data());
    unsigned char found = 0;
    for (std::size_t at = 0; at < block; ++at) {
      const auto escapes = static_cast<unsigned char>(bytes[at] == '\\');
      const auto is_unit = static_cast<unsigned char>(bytes[at + 1] == 'u');
      found |= static_cast<unsigned char>((bytes[at] >> 7U) | (escapes & is_unit));
    }
    if (found != 0) return true;
  }
  return !is_ascii(json) || json.contains("\\u");
}

struct InvisibleRun {
  std::uint32_t before = 0;
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::uint32_t after = 0;
  std::size_t count = 0;

  bool is_needed() const {
    constexpr std::size_t longest_flag = 6;
    if (before == black_flag) return count <= longest_flag && (last == cancel_tag || count == 1);
    if (count == 1 && first == 0xFEFF) return before == '"';
    if (count == 1 && first == 0xAD) return true;  // Where a word may be broken.
    if (count == 1 && first == 0x200B) return has_no_spaces(before);
    return count <= 2 && shapes_writing(first) && shapes_writing(last) &&
           std::max(before, after) >= 0x80;
  }
};

}  // namespace

bool is_invisible(std::uint32_t code_point) {
  static constexpr std::pair<std::uint32_t, std::uint32_t> ranges[] = {
      {0xAD, 0xAD},     {0x34F, 0x34F},   {0x61C, 0x61C},   {0x115F, 0x1160},  {0x180E, 0x180E},
      {0x200B, 0x200F}, {0x202A, 0x202E}, {0x2060, 0x206F}, {0x3164, 0x3164},  {0xFE00, 0xFE0F},
      {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0}, {0xFFF9, 0xFFFB}, {0xE0000, 0xE01EF}};
  return code_point >= ranges[0].first && std::ranges::any_of(ranges, [&](const auto& range) {
           return range.first <= code_point && code_point <= range.second;
         });
}

JsonCharacter first_character(std::string_view text) {
  if (text.empty()) return {};
  if (const auto unit = escaped_unit(text)) {
    const auto low = *unit >> 10U == 0x36 ? escaped_unit(text.substr(6)) : std::nullopt;
    if (!low || *low >> 10U != 0x37) return {*unit, 6};
    return {0x10000 + ((*unit & 0x3FFU) << 10U) + (*low & 0x3FFU), 12};
  }
  if (text.front() == '\\') return {'\\', std::min<std::size_t>(text.size(), 2)};
  const std::size_t bytes = std::max<std::size_t>(utf8_length(text), 1);
  return {code_point(text.substr(0, bytes)), bytes};
}

std::optional<std::string> with_invisible_marked(std::string_view json) {
  if (!may_hide_something(json)) return std::nullopt;
  std::string marked;
  std::size_t copied = 0;
  std::uint32_t before = 0;
  for (std::size_t at = 0; at < json.size();) {
    if (const auto byte = static_cast<unsigned char>(json[at]); byte < 0x80 && byte != '\\') {
      before = byte;
      ++at;
      continue;
    }
    const std::size_t start = at;
    JsonCharacter next = first_character(json.substr(at));
    InvisibleRun run{before, next.code_point};
    for (; is_invisible(next.code_point); next = first_character(json.substr(at += next.bytes))) {
      run.last = next.code_point;
      ++run.count;
    }
    before = run.after = next.code_point;
    if (run.count > 0 && !run.is_needed()) {
      marked.append(json.substr(copied, start - copied));
      marked += format("{}{:04X}{}⟩", invisible_mark, run.first,
                       run.count > 1 ? format(" and {} more", run.count - 1) : "");
      copied = at;
    }
    at += next.bytes;
  }
  if (copied == 0) return std::nullopt;
  return marked.append(json.substr(copied));
}

}  // namespace toolgate::inline base
