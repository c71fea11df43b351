// Adds and removes the items between a pair of brackets, in JSON or TOML, in the layout that is
// there. Removing what was added gives back the same bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline ruleset {

struct ByteSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Brackets {
  std::string_view text;
  std::string_view bare;  // The same with spaces for comments.
  std::size_t open = 0;
  std::size_t close = 0;
  std::vector<ByteSpan> items;

  // The blanks that start the line of `offset`.
  std::string_view indent_at(std::size_t offset) const;

  // Whether the item has a line break before it.
  bool starts_line(const ByteSpan& item) const;

  // Puts the new ones before the item at `index`, or after the last.
  std::string with_items(std::size_t index, const std::vector<std::string>& added) const;

  // For brackets with no items: puts one on a line of its own.
  std::string with_first_line(std::string_view indent, std::string_view item) const;

  std::optional<std::size_t> comma_after(const ByteSpan& item) const;

  // To undo an addition, the line breaks and the comma that came with the item go too.
  enum class Removal : std::uint8_t { undoing, keeping_other_lines };
  std::string without_item(std::size_t index, Removal removal = Removal::undoing) const;
};

std::string_view line_break_in(std::string_view text);

std::string spliced(std::string_view text, ByteSpan span, std::string_view piece);

}  // namespace toolgate::inline ruleset
