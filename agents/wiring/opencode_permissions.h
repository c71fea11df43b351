// What opencode's `permission` tables come to. It merges its files key by key, and the last key
// that matches a tool decides.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agents/wiring/settings_file.h"
#include "gate/policy/workspace.h"

namespace toolgate {

struct OpencodePermission {
  std::string key;
  std::string action;  // Empty for a table of patterns.
  std::string file;
};

using OpencodePermissions = std::vector<OpencodePermission>;

// One word stands for a table with that word for "*".
OpencodePermissions opencode_permissions_in(Json permission, const std::string& file);

// Those of each file that it reads here, in its order.
OpencodePermissions opencode_permissions(const Workspace& workspace);

// The rule that decides a tool, or null.
const OpencodePermission* last_permission(const OpencodePermissions& rules, std::string_view tool);

// The file that keeps a tool from being denied to each of opencode's agents. Empty if none does.
std::string file_that_permits(std::string_view tool, const Workspace& workspace);

}  // namespace toolgate
