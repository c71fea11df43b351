// A command as one word of another line, and back.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::agents {

// It reads the same in fish, where a backslash between single quotes is no plain sign.
std::string quoted_for_any_shell(std::string_view text);

// The first word of `line`, as a shell would read one that expands nothing.
std::string first_word_unquoted(std::string_view line);

}  // namespace toolgate::agents
