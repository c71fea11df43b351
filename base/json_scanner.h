// Checks JSON text and finds the byte ranges of its values. No library does both strictly and
// without rebuilding numbers; the tests hold this one against nlohmann/json.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline base {

inline constexpr int max_json_depth = 128;

struct JsonRange {
  std::string_view key;  // With its quotes; empty for an element of an array.
  std::string_view value;
};

struct ScannedJson {
  std::string_view value;           // Without the space around it.
  std::vector<JsonRange> children;  // Of the outermost value, if it is an object.
  // JavaScript writes these when it cuts a string inside a character. Decoders disagree on them.
  bool has_lone_surrogate = false;
};

Result<ScannedJson> scan_json(std::string_view text);

// How many bytes at the start are ASCII that stands for itself in a string.
std::size_t plain_json_bytes(std::string_view text);

// Steps through the children of an array or object without checking them. On text that is
// malformed or cut short it stays in bounds, and yields what it can.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view container);

  // False after the last child.
  bool next(JsonRange& child);

 private:
  std::string_view take_value();

  std::string_view rest_;
  bool keyed_;
};

}  // namespace toolgate::inline base
