// Where this user's files are.
#pragma once

#include <string>

#include "base/result.h"

namespace toolgate::state {

// Absolute. All but `config`, which may be pointed elsewhere later, are resolved.
struct UserFolders {
  std::string home;
  std::string config;  // $XDG_CONFIG_HOME/toolgate
  std::string state;   // $XDG_STATE_HOME/toolgate
};

Result<UserFolders> find_user_folders();

}  // namespace toolgate::state
