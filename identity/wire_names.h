// The names that the model sees. They are looked up in a table, never split.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "identity/identity.h"

namespace toolgate::inline identity {

inline constexpr std::size_t max_wire_name = 48;

struct Naming {
  Identity identity;
  bool prefixed = true;  // Otherwise the tool keeps its own name, unless that is taken.
};

// One distinct name for each distinct identity, whatever their order, and never `reserved`:
// `origin__name` in [a-z0-9_], with a hash of the identity where that is too long or shared.
std::vector<std::string> wire_names(const std::vector<Naming>& tools, std::string_view reserved);

}  // namespace toolgate::inline identity
