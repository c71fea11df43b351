#include "lsp/text_positions.h"

#include <algorithm>

#include "base/text.h"

namespace toolgate::lsp {
namespace {

int utf16_units(std::size_t utf8_bytes) {
  return utf8_bytes == 4 ? 2 : 1;
}

}  // namespace

TextPositions::TextPositions(std::string_view text)
    : text_(text), reader_lines_{text.starts_with(byte_order_mark) ? 3U : 0U}, editor_lines_{0} {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') reader_lines_.push_back(at + 1);
    if (text[at] == '\n' || (text[at] == '\r' && text.substr(at + 1, 1) != "\n"))
      editor_lines_.push_back(at + 1);
  }
}

std::size_t TextPositions::character_bytes(std::size_t offset) const {
  return std::max<std::size_t>(utf8_length(text_.substr(offset)), 1);
}

std::size_t TextPositions::line_end(std::size_t offset) const {
  return std::min(text_.find_first_of("\r\n", offset), text_.size());
}

std::size_t TextPositions::offset_of(Position at) const {
  if (at.line == 0 || at.line > reader_lines_.size()) return text_.size();
  std::size_t offset = reader_lines_[at.line - 1];
  const std::size_t end = line_end(offset);
  for (std::uint32_t column = 1; column < at.column && offset < end; ++column)
    offset += character_bytes(offset);
  return offset;
}

std::size_t TextPositions::offset_of(Json editor_position) const {
  const auto number = static_cast<std::size_t>(editor_position["line"].integer().value_or(0));
  if (number >= editor_lines_.size()) return text_.size();
  std::size_t offset = editor_lines_[number];
  const std::size_t end = line_end(offset);
  for (auto left = editor_position["character"].integer().value_or(0); left > 0 && offset < end;) {
    left -= utf16_units(character_bytes(offset));
    offset += character_bytes(offset);
  }
  return offset;
}

Position TextPositions::reader_position(std::size_t offset) const {
  offset = std::max(offset, reader_lines_.front());
  const auto next = std::ranges::upper_bound(reader_lines_, offset);
  Position position{.line = static_cast<std::uint32_t>(next - reader_lines_.begin())};
  for (std::size_t at = *(next - 1); at < offset; at += character_bytes(at)) ++position.column;
  return position;
}

std::string TextPositions::editor_position(std::size_t offset) const {
  const auto start = std::ranges::upper_bound(editor_lines_, offset) - 1;
  std::int64_t units = 0;
  for (std::size_t at = *start; at < offset; at += character_bytes(at))
    units += utf16_units(character_bytes(at));
  return JsonObject()
      .integer("line", start - editor_lines_.begin())
      .integer("character", units)
      .take();
}

std::string TextPositions::editor_range(ByteRange range) const {
  return JsonObject()
      .raw("start", editor_position(range.begin))
      .raw("end", editor_position(range.end))
      .take();
}

ByteRange TextPositions::token_at(Position at) const {
  const std::size_t begin = offset_of(at);
  const std::string_view rest = text_.substr(begin, line_end(begin) - begin);
  if (rest.empty()) return {begin, begin};
  std::size_t length = 1;
  if (const char quote = rest.front(); quote == '"' || quote == '\'') {
    while (length < rest.size() && rest[length] != quote)
      length += quote == '"' && rest[length] == '\\' ? 2U : 1U;
    ++length;
  } else {
    length = std::max(rest.find_first_of(" \t=.,[]{}#\"'"), length);
  }
  return {begin, begin + std::min(length, rest.size())};
}

ByteRange TextPositions::line(std::uint32_t number) const {
  ByteRange range{.begin = offset_of(Position{.line = number})};
  range.end = line_end(range.begin);
  const auto is_space = [&](std::size_t at) { return text_[at] == ' ' || text_[at] == '\t'; };
  while (range.begin < range.end && is_space(range.begin)) ++range.begin;
  while (range.begin < range.end && is_space(range.end - 1)) --range.end;
  return range;
}

}  // namespace toolgate::lsp
