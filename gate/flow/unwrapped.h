// Text as a model understands it, however it was escaped.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::gate {

// Undoes backslash escapes, percent encoding, HTML's entities, `[at]` and `[.]`, wide letters and
// Unicode's tags. It drops what is invisible, and puts spaces around what needs none.
std::string unwrapped(std::string_view text);

// The text that a word spells in Base64 or hex. Empty if it spells none.
std::string decoded_word(std::string_view word);

}  // namespace toolgate::gate
