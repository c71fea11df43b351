#include "gate/sandbox/session_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/digest.h"
#include "base/files.h"
#include "gate/policy/disk.h"

namespace toolgate {
namespace {

Fd lock_folder(const std::string& path) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(folder) : Fd();
}

void remove_abandoned(const std::string& parent, std::string_view prefix) {
  constexpr std::time_t time_to_lock = 60;  // A newer one may be about to get its lock.
  for (const auto& [name, kind] : disk().list(parent).value_or(std::vector<FolderEntry>())) {
    if (!name.starts_with(prefix)) continue;
    const std::string path = join_path(parent, name);
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
        status.st_mtime + time_to_lock < std::time(nullptr) && lock_folder(path)) {
      std::ignore = remove_tree(path);
    }
  }
}

}  // namespace

Result<std::unique_ptr<SessionFolder>> SessionFolder::make(std::string path) {
  const std::string_view name = base_name(path);
  TOOLGATE_CHECK(make_private_folders(parent_path(path)));
  remove_abandoned(parent_path(path), name.substr(0, name.rfind('-') + 1));
  Fd lock = mkdir(path.c_str(), 0700) == 0 ? lock_folder(path) : Fd();
  if (!lock) return fail_errno("cannot make " + path);
  return std::make_unique<SessionFolder>(std::move(path), std::move(lock));
}

Result<std::unique_ptr<SessionFolder>> SessionFolder::in_state(const std::string& state) {
  return make(join_path(state, "sessions/session-" + random_hex(16)));
}

SessionFolder::~SessionFolder() {
  std::ignore = remove_tree(path_);
}

}  // namespace toolgate
