#include "agents/hook/told_once.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/digest.h"
#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::agents {

bool is_untold(const std::string& state_folder, std::string_view key) {
  constexpr std::time_t day = std::time_t{24} * 60 * 60;
  const std::string folder = join_path(state_folder, "told");
  const std::string marker = join_path(folder, sha256({key}).substr(0, 32));
  if (path_exists(marker)) return false;
  for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
    const std::string path = join_path(folder, entry.name);
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && status.st_mtime < std::time(nullptr) - day)
      unlink(path.c_str());
  }
  if (make_private_folders(folder)) std::ignore = write_file(marker, "");
  return true;
}

}  // namespace toolgate::agents
