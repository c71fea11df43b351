// What the arguments of a tool that writes or edits files ask for, however that tool spells it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "identity/identity.h"

namespace toolgate::gate {

struct TextSwap {
  std::string from;
  std::string to;
  bool is_everywhere = false;
};

struct FileChange {
  std::optional<std::string> content;  // The file's whole new text. Or else there are swaps.
  std::vector<TextSwap> swaps;         // With line feeds for line endings.
  bool swaps_lines = false;            // Each text is then lines, with a line feed around each.
  bool keeps_line_endings = true;      // Of the file.
  bool fits_one_file = true;           // Or else the swaps are only good for showing.
};

// Nothing for other tools.
std::optional<FileChange> change_asked_by(const Identity& identity, Json arguments);

std::string with_line_feeds(std::string_view text);

}  // namespace toolgate::gate
