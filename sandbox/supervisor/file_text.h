// Reads and replaces a place's whole text, for the files whose new text is judged.
#pragma once

#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

inline constexpr std::size_t max_judged_text = std::size_t{16} << 20U;

// A file's text, or words that say where a symlink leads. Nothing if it is missing, cannot be read,
// or is past the limit.
std::optional<std::string> text_at(const Place& place);

// Puts a new file in its place, which no program has open and no other name leads to. Gives an
// error number, or 0.
int replace_with(Place& place, std::string_view text, mode_t mode);

}  // namespace toolgate::sandbox
