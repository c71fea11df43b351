// The path of an HTTP request, as servers read it.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline base {

using PathNames = std::vector<std::string>;

// Its names for a server that decodes each one, and for one that decodes as often as it can, takes
// a backslash for a slash, and drops `;parameters`. An error if servers might go elsewhere again,
// as with `..`. A query is passed over.
Result<std::array<PathNames, 2>> readings_of_path(std::string_view target);

// Its names, if all servers agree on them. Otherwise none.
PathNames plain_names_of(std::string_view target);

}  // namespace toolgate::inline base
