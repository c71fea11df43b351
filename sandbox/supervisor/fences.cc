#include "sandbox/supervisor/fences.h"

#include <fcntl.h>

#include <algorithm>
#include <optional>

#include "base/os/files.h"

namespace toolgate::sandbox {
namespace {

std::optional<FileKey> key_at(const std::string& path) {
  struct statx file{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &file) != 0)
    return std::nullopt;
  return key_of(file);
}

}  // namespace

Fences::Fences(const std::vector<Mount>& mounts) {
  for (const Mount& mount : mounts) {
    if (!mount.is_fence && mount.access() == Access::none) continue;
    if (const auto key = key_at(mount.path)) {
      Access& edge = edges_.try_emplace(*key, Access::write).first->second;
      edge = std::min(edge, mount.access());
    }
    if (!mount.is_fence) continue;
    for (std::string path = mount.path; path != "/" && kept_paths_.insert(path).second;
         path = parent_path(path)) {
      if (const auto key = key_at(path)) kept_files_.insert(*key);
    }
  }
}

Access Fences::access_to(std::string path) const {
  for (; path != "/" && !kept_paths_.empty(); path = parent_path(path)) {
    const auto key = key_at(path);
    if (const auto edge = key ? edges_.find(*key) : edges_.end(); edge != edges_.end())
      return edge->second;
  }
  return Access::write;
}

bool Fences::keep_in_place(const std::string& path, const struct statx& file) const {
  return kept_paths_.contains(path) || kept_files_.contains(key_of(file));
}

}  // namespace toolgate::sandbox
