#include "base/os/file_watcher.h"

#include <sys/stat.h>

#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::inline base {
namespace {

// A file that was only just created is empty, and reading it now would lose its rules.
bool is_being_created(const FolderEvent& event) {
  struct stat status{};
  return event.was_created && lstat(event.path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_size == 0;
}

}  // namespace

void FileWatcher::watch(const std::vector<std::string>& paths) {
  paths_.clear();
  for (const std::string& path : paths) {
    watch_name(path);
    if (const auto target = real_path(path); target && *target != path) watch_name(*target);
    for (std::string folder = parent_path(path); folder != "/"; folder = parent_path(folder)) {
      if (disk().kind_of(folder) == FileKind::symlink) watch_name(folder);
    }
  }
}

void FileWatcher::watch_name(const std::string& path) {
  paths_.insert(path);
  const std::string folder = parent_path(path);
  if (events_.watch(folder)) return;
  watch_name(folder);
  events_.watch(folder);  // It may have been made between the two watches.
}

std::vector<FolderEvent> FileWatcher::take_changes() {
  std::vector<FolderEvent> changes;
  events_.drain([&](const FolderEvent& event) {
    if (event.path.empty() || (paths_.contains(event.path) && !is_being_created(event)))
      changes.push_back(event);
  });
  return changes;
}

}  // namespace toolgate::inline base
