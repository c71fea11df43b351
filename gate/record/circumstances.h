// What a record holds besides the call, so that the call can be decided again later.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/secrets.h"
#include "ruleset/policy.h"

namespace toolgate {

inline constexpr std::size_t max_recorded_entries = 1000;

// The session's folders and, of a wrapped server, what rules go by: its preset, the paths among its
// arguments and the rules of its flags. Its command, variables and headers may hold secrets.
std::string launch_json(const Policy& policy, const std::optional<WrappedServer>& wrapped);

// Each folder that the call deletes or moves, with the paths in it, where those of folders end in
// `/`; or with null past the limit. Empty if there is no such folder.
std::string deleted_folders_json(const Decision& decision, const Secrets& secrets);

}  // namespace toolgate
