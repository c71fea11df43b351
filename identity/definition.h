// Tells whether a tool is still the one that a person approved.
#pragma once

#include <string>

#include "base/json.h"

namespace toolgate::inline identity {

// A digest of all that a server says about a tool. Key order, spacing and escapes do not count.
std::string definition_digest(Json definition);

}  // namespace toolgate::inline identity
