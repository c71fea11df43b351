// Tells whether any of a few files was written, replaced, created or deleted.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/os/folder_events.h"

namespace toolgate::inline base {

// It watches their folders, since editors save by renaming.
class FileWatcher {
 public:
  // Call it again after each change: a missing folder may exist now, or a symlink lead elsewhere.
  void watch(const std::vector<std::string>& paths);

  // What happened since the last time. Never waits.
  std::vector<FolderEvent> take_changes();

  // Ends when it is worth looking.
  Task<> activity() { return events_.activity(); }

 private:
  void watch_name(const std::string& path);

  FolderEvents events_{FolderEvents::Interest::names_and_contents};
  std::set<std::string> paths_;
};

}  // namespace toolgate::inline base
