#include "gate/sandbox/session_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "gate/policy/disk.h"

namespace toolgate {
namespace {

Fd lock_folder(const std::string& path, int flags = 0) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder && flock(folder.get(), LOCK_EX | flags) == 0 ? std::move(folder) : Fd();
}

void remove_abandoned(const std::string& parent, std::string_view prefix) {
  for (const auto& [name, kind] : disk().list(parent).value_or(std::vector<FolderEntry>())) {
    if (!name.starts_with(prefix)) continue;
    const std::string path = join_path(parent, name);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (const Fd lock = lock_folder(path, LOCK_NB)) std::ignore = remove_tree(path);
  }
}

}  // namespace

Result<std::unique_ptr<SessionFolder>> SessionFolder::make(std::string path) {
  const std::string_view name = base_name(path);
  TOOLGATE_CHECK(make_private_folders(parent_path(path)));
  remove_abandoned(parent_path(path), name.substr(0, name.rfind('-') + 1));
  // Until it is locked, another gate may take it for abandoned.
  while (mkdir(path.c_str(), 0700) == 0) {
    Fd lock = lock_folder(path);
    if (lock && is_folder(path))
      return std::make_unique<SessionFolder>(std::move(path), std::move(lock));
  }
  return fail_errno("cannot make " + path);
}

Result<std::unique_ptr<SessionFolder>> SessionFolder::in_state(const std::string& state) {
  return make(join_path(state, "sessions/session-" + random_hex(16)));
}

SessionFolder::~SessionFolder() {
  std::ignore = remove_tree(path_);
}

}  // namespace toolgate
