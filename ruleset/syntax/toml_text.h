// The spelling of TOML: where its headers, keys and values stand, and how to write new ones.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/syntax/bracket_edit.h"

namespace toolgate::inline ruleset {

using KeyPath = std::vector<std::string>;

// Each is safe to show in a terminal.
std::string toml_string(std::string_view text);
std::string dotted_key(std::span<const std::string> path);

struct TomlStatement {
  enum class Kind : std::uint8_t { header, list_header, assignment, inline_assignment };

  Kind kind = Kind::header;
  KeyPath key;                  // From the top of the document.
  std::size_t table_depth = 0;  // How many parts of the key its header or inline table gives.
  ByteSpan whole;               // Without a comment after it.

  // Of an assignment.
  std::size_t name_begin = 0;  // The last part of its key.
  std::size_t value_begin = 0;
  std::vector<ByteSpan> items;  // If its value is a list or an inline table.

  bool is_header() const { return kind == Kind::header || kind == Kind::list_header; }
};

// Finds its way in text that is known to be valid, and that outlives it.
class TomlText {
 public:
  explicit TomlText(std::string_view text);

  // In order, but an inline table comes after its members. Nothing within a list is here.
  const std::vector<TomlStatement>& statements() const { return statements_; }
  const TomlStatement* assignment_of(const KeyPath& key) const;
  Brackets brackets_of(const TomlStatement& assignment) const;

  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::string slice(ByteSpan span) const;
  std::size_t line_start(std::size_t offset) const;  // After a byte-order mark.
  std::size_t line_end(std::size_t offset) const;
  std::size_t after_blanks(std::size_t offset) const;
  std::size_t before_blanks(std::size_t offset) const;

 private:
  void skip_space();
  void skip_string();
  std::size_t read_key(KeyPath& key);
  void read_assignment(const KeyPath& table, TomlStatement::Kind kind, bool is_listed);
  std::vector<ByteSpan> read_value(const KeyPath& path, bool is_listed);

  std::string_view text_;
  std::string bare_;  // With spaces for comments.
  std::vector<TomlStatement> statements_;
  std::size_t next_ = 0;  // While it is read.
};

}  // namespace toolgate::inline ruleset
