// Where the headers, keys and values of valid TOML stand in its text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agents/wiring/bracket_edit.h"
#include "ruleset/syntax/policy_edit.h"

namespace toolgate {

struct TomlStatement {
  enum class Kind : std::uint8_t { header, list_header, assignment, inline_assignment };

  Kind kind = Kind::header;
  KeyPath key;                  // From the top of the document.
  std::size_t table_depth = 0;  // How many parts of the key its header or inline table gives.
  ByteSpan whole;               // Without a comment after it.

  // Of an assignment.
  std::size_t value_begin = 0;
  std::vector<ByteSpan> items;  // If its value is a list or an inline table.

  bool is_header() const { return kind == Kind::header || kind == Kind::list_header; }
};

struct TomlOutline {
  std::string bare;  // The text with spaces for comments.
  // In order, but an inline table comes after its members. Nothing within a list is here.
  std::vector<TomlStatement> statements;
};

TomlOutline outline_of_toml(std::string_view text);

}  // namespace toolgate
