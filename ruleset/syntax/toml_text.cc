#include "ruleset/syntax/toml_text.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "ruleset/syntax/document.h"

namespace toolgate::inline ruleset {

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

TomlText::TomlText(std::string_view text) : text_(text), bare_(text), next_(line_start(0)) {
  using enum TomlStatement::Kind;
  KeyPath table;
  while (skip_space(), next_ < text_.size()) {
    if (at(next_) != '[') {
      read_assignment(table, assignment, true);
      continue;
    }
    const std::size_t begin = next_;
    const bool is_list = at(next_ + 1) == '[';
    next_ += is_list ? 2 : 1;
    table.clear();
    read_key(table);
    next_ += is_list ? 2 : 1;
    statements_.push_back({is_list ? list_header : header, table, table.size(), {begin, next_}});
  }
}

const TomlStatement* TomlText::assignment_of(const KeyPath& key) const {
  const auto found = std::ranges::find(statements_, key, &TomlStatement::key);
  return found == statements_.end() || found->is_header() ? nullptr : &*found;
}

Brackets TomlText::brackets_of(const TomlStatement& assignment) const {
  return {text_, bare_, assignment.value_begin, assignment.whole.end - 1, assignment.items};
}

std::string TomlText::slice(ByteSpan span) const {
  return std::string(text_.substr(span.begin, span.end - span.begin));
}

std::size_t TomlText::line_start(std::size_t offset) const {
  const std::size_t feed = text_.substr(0, offset).rfind('\n');
  if (feed != std::string_view::npos) return feed + 1;
  return text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
}

std::size_t TomlText::line_end(std::size_t offset) const {
  return std::min(text_.find_first_of("\r\n", offset), text_.size());
}

std::size_t TomlText::after_blanks(std::size_t offset) const {
  return std::min(text_.find_first_not_of(" \t", offset), text_.size());
}

std::size_t TomlText::before_blanks(std::size_t offset) const {
  return text_.substr(0, offset).find_last_not_of(" \t") + 1;
}

void TomlText::skip_space() {
  while (true) {
    next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size());
    if (at(next_) != '#') return;
    for (const std::size_t end = line_end(next_); next_ < end; ++next_) bare_[next_] = ' ';
  }
}

void TomlText::skip_string() {
  const char quote = at(next_);
  const std::string fence(at(next_ + 1) == quote && at(next_ + 2) == quote ? 3 : 1, quote);
  next_ += fence.size();
  while (next_ < text_.size() && !text_.substr(next_).starts_with(fence))
    next_ += quote == '"' && at(next_) == '\\' ? 2 : 1;
  while (fence.size() > 1 && at(next_ + fence.size()) == quote) ++next_;
  next_ = std::min(next_ + fence.size(), text_.size());
}

// Stops at the "=" or "]" after it, and returns where its last part begins.
std::size_t TomlText::read_key(KeyPath& key) {
  for (;; ++next_) {
    const std::size_t begin = next_ = after_blanks(next_);
    if (at(next_) == '"' || at(next_) == '\'') {
      skip_string();
      const auto decoded = parse_document("key = " + slice({begin, next_}));
      key.push_back(decoded ? decoded->children.front().text : "");
    } else {
      next_ = std::min(text_.find_first_of(" \t.=]", next_), text_.size());
      key.push_back(slice({begin, next_}));
    }
    next_ = after_blanks(next_);
    if (at(next_) != '.') return begin;
  }
}

void TomlText::read_assignment(const KeyPath& table, TomlStatement::Kind kind, bool is_listed) {
  TomlStatement statement{kind, table, table.size(), {next_}};
  statement.name_begin = read_key(statement.key);
  statement.value_begin = next_ = after_blanks(next_ + 1);
  statement.items = read_value(statement.key, is_listed);
  statement.whole.end = next_;
  if (is_listed) statements_.push_back(std::move(statement));
}

std::vector<ByteSpan> TomlText::read_value(const KeyPath& path, bool is_listed) {
  const char first = at(next_);
  std::vector<ByteSpan> items;
  if (first == '"' || first == '\'') {
    skip_string();
  } else if (first != '[' && first != '{') {
    next_ = before_blanks(std::min(text_.find_first_of(",]}#\r\n", next_), text_.size()));
  } else {
    for (++next_; skip_space(), next_ < text_.size() && at(next_) != ']' && at(next_) != '}';) {
      const std::size_t begin = next_;
      if (first == '{') read_assignment(path, TomlStatement::Kind::inline_assignment, is_listed);
      if (first == '[') read_value(path, false);
      items.push_back({begin, next_});
      skip_space();
      if (at(next_) == ',') ++next_;
    }
    ++next_;
  }
  return items;
}

}  // namespace toolgate::inline ruleset
