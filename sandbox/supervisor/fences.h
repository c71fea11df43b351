// On the tier with no mounts, knows the files that a mount would close or keep in place. It goes by
// their inodes, since some filesystems take several spellings for one name.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sandbox/plan.h"
#include "sandbox/supervisor/file_key.h"

namespace toolgate::sandbox {

class Fences {
 public:
  Fences() = default;
  explicit Fences(const std::vector<Mount>& mounts);

  // The most that the fences around this resolved path leave.
  Access access_to(std::string path) const;
  // Moved into a folder that Landlock opens whole, it would be open, with all that it holds.
  bool keep_in_place(const std::string& path, const struct statx& file) const;

 private:
  std::map<FileKey, Access> edges_;  // Where the access changes.
  std::set<FileKey> kept_files_;
  std::set<std::string> kept_paths_;
};

}  // namespace toolgate::sandbox
