#include "gate/confine/session_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::gate {
namespace {

Fd lock_folder(const std::string& path, int flags = 0) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder && flock(folder.get(), LOCK_EX | flags) == 0 ? std::move(folder) : Fd();
}

std::string new_session_path(const std::string& state) {
  return join_path(state, "sessions/session-" + random_hex(16));
}

}  // namespace

void SessionFolder::remove_abandoned_beside(const std::string& path) {
  const std::string parent = parent_path(path);
  const std::string_view prefix = base_name(path).substr(0, base_name(path).rfind('-') + 1);
  for (const auto& [name, kind] : disk().list(parent).value_or(std::vector<FolderEntry>())) {
    if (!name.starts_with(prefix)) continue;
    const std::string other = join_path(parent, name);
    struct stat status{};
    if (lstat(other.c_str(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (const Fd lock = lock_folder(other, LOCK_NB)) std::ignore = remove_tree(other);
  }
}

void SessionFolder::remove_abandoned_in_state(const std::string& state) {
  remove_abandoned_beside(new_session_path(state));
}

Result<std::unique_ptr<SessionFolder>> SessionFolder::make(std::string path) {
  TOOLGATE_CHECK(make_private_folders(parent_path(path)));
  remove_abandoned_beside(path);
  // Until it is locked, another gate may take it for abandoned.
  while (mkdir(path.c_str(), 0700) == 0) {
    Fd lock = lock_folder(path);
    if (lock && is_folder(path))
      return std::make_unique<SessionFolder>(std::move(path), std::move(lock));
  }
  return fail_errno("cannot make " + path);
}

Result<std::unique_ptr<SessionFolder>> SessionFolder::in_state(const std::string& state) {
  return make(new_session_path(state));
}

SessionFolder::~SessionFolder() {
  std::ignore = remove_tree(path_);
}

}  // namespace toolgate::gate
