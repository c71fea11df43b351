#include "base/os/disk.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/files.h"
#include "base/scope_exit.h"

namespace toolgate::inline base {
namespace {

FileKind kind_of_mode(mode_t mode) {
  if (S_ISDIR(mode)) return FileKind::folder;
  return S_ISLNK(mode) ? FileKind::symlink : FileKind::file;
}

class Disk final : public Filesystem {
 public:
  FileKind kind_of(const std::string& path) const override {
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0) return kind_of_mode(status.st_mode);
    return errno == ENOENT || errno == ENOTDIR ? FileKind::missing : FileKind::unknown;
  }

  bool is_special(const std::string& path) const override {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 && kind_of_mode(status.st_mode) == FileKind::file &&
           !S_ISREG(status.st_mode);
  }

  std::optional<std::string> link_target(const std::string& path) const override {
    std::array<char, PATH_MAX> target{};
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) return std::nullopt;
    return std::string(target.data(), static_cast<std::size_t>(length));
  }

  std::optional<std::vector<FolderEntry>> list(const std::string& folder) const override {
    DIR* stream = opendir(folder.c_str());
    if (stream == nullptr) return std::nullopt;
    const ScopeExit close_stream([&] { closedir(stream); });
    std::vector<FolderEntry> entries;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(stream);
      if (entry == nullptr) return errno == 0 ? std::optional(std::move(entries)) : std::nullopt;
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name == "." || name == "..") continue;
      entries.push_back({.name = std::string(name),
                         .kind = entry->d_type == DT_UNKNOWN
                                     ? kind_of(join_path(folder, name))
                                     : kind_of_mode(DTTOIF(entry->d_type))});
    }
  }
};

}  // namespace

const Filesystem& disk() {
  static const Disk instance;
  return instance;
}

}  // namespace toolgate::inline base
