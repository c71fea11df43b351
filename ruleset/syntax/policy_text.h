// The spelling of a policy: where its values stand in the text, and how to write new ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "ruleset/syntax/document.h"

namespace toolgate {

// Each is safe to show in a terminal.
std::string toml_string(std::string_view text);
std::string dotted_key(std::span<const std::string> path);

struct WrittenElement {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::optional<std::size_t> comma;
};

struct WrittenComment {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// Those that are about one element of a list and no other.
struct OwnComments {
  std::vector<WrittenComment> above;
  std::optional<WrittenComment> beside;
};

struct WrittenList {
  std::vector<WrittenElement> elements;
  std::size_t close = 0;
};

// Finds its way in text that is known to be a valid policy.
class PolicyText {
 public:
  explicit PolicyText(std::string_view text) : text_(text) {}

  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::string_view line_break() const { return text_.contains("\r\n") ? "\r\n" : "\n"; }

  std::size_t offset_of(Position position) const;
  std::size_t line_start(std::size_t offset) const;

  std::size_t line_end(std::size_t offset) const {
    return std::min(text_.find_first_of("\r\n", offset), text_.size());
  }

  std::size_t after_blanks(std::size_t offset) const {
    return std::min(text_.find_first_not_of(" \t", offset), text_.size());
  }

  std::size_t before_blanks(std::size_t offset) const {
    return text_.substr(0, offset).find_last_not_of(" \t") + 1;
  }

  // Of a string, or a list of strings.
  std::size_t value_end(std::size_t begin) const {
    return at(begin) == '[' ? list_at(begin).close + 1 : string_end(begin);
  }

  WrittenList list_at(std::size_t open) const;

  // `open` is where the list, or the lone string that stands for one, begins.
  OwnComments comments_of(std::size_t open, const WrittenList& list, std::size_t index) const;
  // The same as `list_at`, but it also takes a lone string.
  WrittenList elements_at(std::size_t open) const;

  std::string slice(std::size_t begin, std::size_t end) const {
    return std::string(text_.substr(begin, end - begin));
  }

  std::string replacing(std::size_t begin, std::size_t end, std::string_view piece) const {
    return format("{}{}{}", text_.substr(0, begin), piece, text_.substr(end));
  }

  std::string inserting(std::size_t offset, std::string_view piece) const {
    return replacing(offset, offset, piece);
  }

  std::string adding_line_after(std::size_t offset, std::string_view line) const {
    return inserting(line_end(offset), format("{}{}", line_break(), line));
  }

 private:
  std::size_t next_token(std::size_t offset) const;
  std::size_t string_end(std::size_t begin) const;

  std::string_view text_;
};

}  // namespace toolgate
