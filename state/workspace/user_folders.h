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

  std::string secrets_policy() const { return config + "/secrets.toml"; }
  // The scripts by which agents start the gate. No variable moves it, since agents drop those.
  std::string scripts() const { return home + "/.local/share/toolgate"; }
  std::string launcher() const { return scripts() + "/bin/toolgate"; }
};

Result<UserFolders> find_user_folders();

}  // namespace toolgate::state
