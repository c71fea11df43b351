// Finds secrets by how they are written, where the gate does not know their values.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::inline base {

// Masks a URL's login, the value of a variable, option, header or key with a secret's name, the
// password options of well-known programs, well-known kinds of token, and private keys.
std::string mask_credentials(std::string_view text);

// Whether a command line hands a program a secret on its input, where no name marks it.
bool pipes_a_secret(std::string_view line);

}  // namespace toolgate::inline base
