// What a record holds besides the call, so that the call can be decided again later.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/secrets.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

inline constexpr std::size_t max_recorded_entries = 1000;

// The session's folders and, of a wrapped server, what rules go by: its preset, the paths among its
// arguments and the rules of its flags. Its command, variables and headers may hold secrets.
std::string launch_json(const Policy& policy, const std::string& logs,
                        const std::optional<WrappedServer>& wrapped);

// Each folder that a call deletes or moves, with the paths in it, where those of folders end in
// `/`; or with nothing past the limit.
using DeletedFolders = std::vector<std::pair<std::string, std::optional<std::vector<std::string>>>>;

std::vector<std::string> folders_deleted_by(const Decision& decision);
DeletedFolders list_folders(const std::vector<std::string>& folders);
std::string folders_json(const DeletedFolders& folders, const Secrets& secrets);

}  // namespace toolgate::gate
