// The one name of a tool, `source:origin:name`, under which it is judged and recorded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace toolgate::inline identity {

enum class Source : std::uint8_t { mcp, builtin, plugin, host };

std::string_view name_of(Source source);

// Percent-escapes `% : * ? \ /` and control characters, so that a name never acts as a pattern.
std::string escape_segment(std::string_view segment);

// The reverse. Text that would not escape back to itself is an error.
Result<std::string> unescape_segment(std::string_view escaped);

inline constexpr std::string_view shell_identity = "builtin::bash";
inline constexpr std::string_view resource_identity = "host::read_resource";
inline constexpr std::string_view sampling_identity = "host::sampling";

class Identity {
 public:
  // Takes the plain, unescaped parts.
  Identity(Source source, std::string origin, std::string name);

  // Accepts only the canonical spelling. `builtin` has no origin; `mcp` and `plugin` need one.
  static Result<Identity> parse(std::string_view text);

  Source source() const { return source_; }
  const std::string& origin() const { return origin_; }
  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

  bool operator==(const Identity& other) const { return text_ == other.text_; }

 private:
  Source source_;
  std::string origin_;
  std::string name_;
  std::string text_;
};

}  // namespace toolgate::inline identity
