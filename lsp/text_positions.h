// One place in a text, counted three ways: in bytes, as the policy's reader does (code points from
// 1, past a byte-order mark) and as editors do (UTF-16 units from 0).
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "ruleset/syntax/document.h"

namespace toolgate::lsp {

struct ByteRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A place past the end of a line, or of the text, stands for that end.
class TextPositions {
 public:
  explicit TextPositions(std::string_view text);

  std::size_t offset_of(Position at) const;
  std::size_t offset_of(Json editor_position) const;
  Position reader_position(std::size_t offset) const;
  std::string editor_range(ByteRange range) const;

  // The string or bare word that starts there, or else one character.
  ByteRange token_at(Position at) const;
  // Without the space around it.
  ByteRange line(std::uint32_t number) const;

 private:
  std::size_t character_bytes(std::size_t offset) const;
  std::size_t line_end(std::size_t offset) const;
  std::string editor_position(std::size_t offset) const;

  std::string_view text_;
  std::vector<std::size_t> reader_lines_;
  std::vector<std::size_t> editor_lines_;  // An editor also ends a line at a lone CR.
};

}  // namespace toolgate::lsp
