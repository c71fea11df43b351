// Tells whether any of a few files was written, replaced, created or deleted.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/async/event_loop.h"

namespace toolgate {

// It watches their folders, since editors save by renaming. If the kernel refuses a watch, it
// always reports a change, so that nothing goes unnoticed.
class FileWatcher {
 public:
  FileWatcher();

  // Call it again after each change: a missing folder may exist now, or a symlink lead elsewhere.
  void watch(const std::vector<std::string>& paths);

  // Whether anything happened since the last time. Never waits.
  bool take_changes();

  // Ends when it is worth looking.
  Task<> activity();

 private:
  void watch_name(const std::string& path);

  std::optional<Stream> events_;
  std::map<int, std::set<std::string>> paths_;  // By their folder's watch.
  bool blind_ = false;
};

}  // namespace toolgate
