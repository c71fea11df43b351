#include "ruleset/syntax/policy_text.h"

#include <cstdint>
#include <utility>

#include "base/text.h"

namespace toolgate {

// JSON's quoting would leave DEL, which TOML refuses, and characters that reorder a line.
std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    if (character == "\"" || character == "\\") {
      quoted.append("\\").append(character);
    } else if (visible(character) == character) {
      quoted.append(character);
    } else {
      std::uint32_t code = static_cast<unsigned char>(character.front());
      if (character.size() > 1) code &= 0x7FU >> character.size();
      for (const unsigned char byte : character.substr(1)) code = code << 6U | (byte & 0x3FU);
      quoted += code > 0xFFFF ? format("\\U{:08X}", code) : format("\\u{:04X}", code);
    }
  }
  return quoted + '"';
}

std::string dotted_key(std::span<const std::string> path) {
  constexpr std::string_view bare = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  std::vector<std::string> parts;
  for (const std::string& part : path) {
    const bool is_bare = ascii_lower(part).find_first_not_of(bare) == std::string::npos;
    parts.push_back(is_bare ? part : toml_string(part));
  }
  return join(parts, ".");
}

std::size_t PolicyText::offset_of(Position position) const {
  std::size_t offset = line_start(0);
  for (std::uint32_t line = 1; line < position.line; ++line) offset = text_.find('\n', offset) + 1;
  for (std::uint32_t column = 1; column < position.column; ++column)
    offset += utf8_length(text_.substr(offset));
  return offset;
}

std::size_t PolicyText::line_start(std::size_t offset) const {
  constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
  const std::size_t feed = text_.substr(0, offset).rfind('\n');
  if (feed != std::string_view::npos) return feed + 1;
  return text_.starts_with(utf8_mark) ? utf8_mark.size() : 0;
}

WrittenList PolicyText::list_at(std::size_t open) const {
  WrittenList list{.close = next_token(open + 1)};
  while (at(list.close) == '"' || at(list.close) == '\'') {
    WrittenElement element{.begin = list.close, .end = string_end(list.close)};
    list.close = next_token(element.end);
    if (at(list.close) == ',')
      element.comma = std::exchange(list.close, next_token(list.close + 1));
    list.elements.push_back(element);
  }
  return list;
}

WrittenList PolicyText::elements_at(std::size_t open) const {
  if (at(open) == '[') return list_at(open);
  const std::size_t end = string_end(open);
  return {.elements = {{.begin = open, .end = end}}, .close = end - 1};
}

OwnComments PolicyText::comments_of(std::size_t open, const WrittenList& list,
                                    std::size_t index) const {
  const WrittenElement& element = list.elements.at(index);
  const std::size_t earlier = index == 0 ? open : list.elements[index - 1].end;
  if (index > 0 && text_.find('\n', earlier) > element.begin) return {};

  OwnComments comments;
  std::size_t after = after_blanks(element.end);
  if (after == element.comma) after = after_blanks(after + 1);
  if (after == list.close) after = after_blanks(after + 1);
  if (at(after) == '#') comments.beside = {after, line_end(after)};

  // Lines above a run of elements are a heading for all of them.
  const bool is_last = index + 1 == list.elements.size();
  if (!is_last && std::ranges::count(slice(element.end, list.elements[index + 1].begin), '\n') < 2)
    return comments;
  for (std::size_t line = line_start(element.begin); line > earlier;) {
    line = line_start(line - 1);
    const std::size_t first = after_blanks(line);
    if (line <= earlier || at(first) != '#') break;
    comments.above.push_back({first, line_end(first)});
  }
  std::ranges::reverse(comments.above);
  return comments;
}

std::size_t PolicyText::next_token(std::size_t offset) const {
  while (true) {
    offset = std::min(text_.find_first_not_of(" \t\r\n", offset), text_.size());
    if (at(offset) != '#') return offset;
    offset = line_end(offset);
  }
}

std::size_t PolicyText::string_end(std::size_t begin) const {
  const char quote = at(begin);
  const std::string fence(at(begin + 1) == quote && at(begin + 2) == quote ? 3 : 1, quote);
  std::size_t offset = begin + fence.size();
  while (offset < text_.size() && !text_.substr(offset).starts_with(fence))
    offset += quote == '"' && at(offset) == '\\' ? 2 : 1;
  while (fence.size() > 1 && at(offset + fence.size()) == quote) ++offset;
  return std::min(offset + fence.size(), text_.size());
}

}  // namespace toolgate
