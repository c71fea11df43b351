#include "tools/files/replace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "base/os/files.h"
#include "base/scope_exit.h"
#include "ruleset/engine/path.h"
#include "tools/files/file_access.h"

namespace toolgate::tools {
namespace {

// Each is a folder's parent and its name there.
using MadeFolders = std::vector<std::pair<Fd, std::string>>;

Fd open_making_folders(const std::string& path, MadeFolders& made) {
  constexpr int flags = O_PATH | O_DIRECTORY;
  Fd folder = open_exactly(AT_FDCWD, path, flags);
  if (folder || errno != ENOENT) return folder;
  folder = open_exactly(AT_FDCWD, "/", flags);
  for (const std::string_view piece : path_names(path)) {
    const std::string name(piece);
    Fd next = open_exactly(folder.get(), name, flags);
    if (!next && errno == ENOENT) {
      const bool is_new = mkdirat(folder.get(), name.c_str(), 0777) == 0;
      if (!is_new && errno != EEXIST) return {};
      next = open_exactly(folder.get(), name, flags);
      if (is_new) made.emplace_back(std::move(folder), name);
    }
    if (!next) return {};
    folder = std::move(next);
  }
  return folder;
}

bool fill_like(const Fd& file, std::string_view content, const struct stat* old) {
  if (!write_all(file.get(), content)) return false;
  if (old != nullptr) {
    // Only root can give a file away, but others may still keep its group.
    std::ignore = fchown(file.get(), old->st_uid, old->st_gid) == 0 ||
                  fchown(file.get(), static_cast<uid_t>(-1), old->st_gid) == 0;
    if (fchmod(file.get(), old->st_mode & 07777) != 0) return false;
  }
  return fsync(file.get()) == 0 || errno == EINVAL;
}

// The first way needs a capability before Linux 6.10, and the second needs /proc.
bool link_unnamed(const Fd& file, int folder, const std::string& name) {
  return linkat(file.get(), "", folder, name.c_str(), AT_EMPTY_PATH) == 0 ||
         linkat(AT_FDCWD, file.way().c_str(), folder, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// The file has no name until it is complete where the file system allows, so that being killed
// leaves nothing behind.
bool put_in_place(int folder, const std::string& name, std::string_view content,
                  const struct stat* old) {
  const mode_t mode = old != nullptr ? 0600 : 0666;
  const std::string temporary = format(".toolgate-{}-{:x}", getpid(),
                                       std::chrono::steady_clock::now().time_since_epoch().count());
  Fd file(openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file && !fill_like(file, content, old)) return false;
  if (file && old == nullptr && link_unnamed(file, folder, name)) return true;
  bool complete = file && link_unnamed(file, folder, temporary);
  if (!complete) {
    file = Fd(openat(folder, temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!file) return false;
    complete = fill_like(file, content, old);
  }
  if (complete && renameat(folder, temporary.c_str(), folder, name.c_str()) == 0) return true;
  const int error = errno;
  unlinkat(folder, temporary.c_str(), 0);
  errno = error;
  return false;
}

}  // namespace

Result<bool> replace_file(const FileCall& call, std::string_view content) {
  MadeFolders made;
  const ScopeExit undo([&] {
    for (const auto& [parent, name] : std::views::reverse(made)) {
      unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
    }
  });
  const Fd folder = open_making_folders(parent_path(call.path), made);
  if (!folder) return file_failure(call, "write");

  const std::string name(call.path == "/" ? "." : base_name(call.path));
  struct stat old{};
  const bool exists = fstatat(folder.get(), name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0;
  if (!exists && errno != ENOENT) return file_failure(call, "write");
  if (exists) {
    TOOLGATE_CHECK(check_regular(call, old.st_mode));
    // A rename asks only for rights on the folder.
    if ((old.st_mode & 0222) == 0 ||
        (faccessat(folder.get(), name.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES)) {
      return fail("{} is read-only (mode {:o}). If it is meant to change, use chmod first.",
                  shown_path(call, call.path), old.st_mode & 07777);
    }
  }
  if (!put_in_place(folder.get(), name, content, exists ? &old : nullptr)) {
    return file_failure(call, "write");
  }
  made.clear();
  return exists;
}

}  // namespace toolgate::tools
