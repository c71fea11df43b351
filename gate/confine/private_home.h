// The home that a sandbox has instead of the user's. It lasts, so that caches do.
#pragma once

#include <string>

#include "base/os/fd.h"
#include "base/result.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

// A name in a private home. Sandboxes write there, so no symlink is followed on the way to it.
class HomeEntry {
 public:
  // Makes the folders that lead to it.
  static Result<HomeEntry> reach(const std::string& private_home, std::string_view name);

  // Valid while this exists. The entry itself may be a symlink.
  std::string path() const;
  // Empty unless it is a regular file of at most 1 MiB.
  std::string text() const;
  void remove() const;

 private:
  HomeEntry(Fd folder, std::string name) : folder_(std::move(folder)), name_(std::move(name)) {}

  Fd folder_;
  std::string name_;
};

// One for each server of a project, and with no `server`, one for its commands.
std::string private_home_of(const state::Workspace& workspace, const std::string& server);

enum class HomeUser : std::uint8_t { commands, server };

// Makes it, and copies in the user's git, npm, cargo, pip and uv settings whenever those have
// changed. Returns the text of the user's global git excludes.
Result<std::string> furnish_home(const std::string& private_home, const state::Workspace& workspace,
                                 HomeUser user);

// A settings file less its lines with a secret's name, and less the user and password in URLs.
std::string without_credentials(const std::string& settings);

}  // namespace toolgate::gate
