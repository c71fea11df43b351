#include "state/workspace/user_folders.h"

#include <pwd.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/process.h"

namespace toolgate::state {
namespace {

std::string resolved(const std::string& path) {
  if (auto real = real_path(path)) return *real;
  return join_path(resolved(parent_path(path)), base_name(path));
}

}  // namespace

Result<UserFolders> find_user_folders() {
  std::string home = environment_variable("HOME");
  if (const passwd* account = home.empty() ? getpwuid(getuid()) : nullptr) home = account->pw_dir;
  if (!home.starts_with('/')) return fail("set HOME to the absolute path of your home folder");
  // The XDG specification has a relative value ignored.
  const auto gates_folder = [&](std::string_view variable, std::string_view fallback) {
    const std::string base = environment_variable(variable);
    return join_path(base.starts_with('/') ? base : join_path(home, fallback), "toolgate");
  };
  return UserFolders{.home = resolved(home),
                     .config = gates_folder("XDG_CONFIG_HOME", ".config"),
                     .state = resolved(gates_folder("XDG_STATE_HOME", ".local/state"))};
}

}  // namespace toolgate::state
