// Characters that a model reads and a person does not see.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace toolgate::inline base {

// Starts what stands for a run of them, as in "⟨U+200B⟩" and "⟨U+E0049 and 41 more⟩".
inline constexpr std::string_view invisible_mark = "⟨U+";

bool is_invisible(std::uint32_t code_point);

struct JsonCharacter {
  std::uint32_t code_point = 0;
  std::size_t bytes = 0;
};

// The one that starts the text, as it is or as `\u` escapes. Any other escape gives its backslash.
JsonCharacter first_character(std::string_view text);

// The JSON with a mark for each run of them. What scripts, emoji and flags need stays, and so does
// a byte-order mark that starts a string. Nothing if there is none to mark.
std::optional<std::string> with_invisible_marked(std::string_view json);

}  // namespace toolgate::inline base
