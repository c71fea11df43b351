// What happens to the entries of some folders, from inotify.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

struct FolderEvent {
  std::string path;  // Empty if it concerns a watched folder itself, or events were lost.
  bool is_folder = false;
  bool was_created = false;
  bool was_deleted = false;
};

class FolderEvents {
 public:
  enum class Interest : std::uint8_t { names, names_and_contents };

  explicit FolderEvents(Interest interest);
  FolderEvents(const FolderEvents&) = delete;
  FolderEvents& operator=(const FolderEvents&) = delete;
  ~FolderEvents();

  // False if there is no such folder. If the kernel refuses for another reason, each `drain` from
  // then on reports lost events, so that nothing goes unnoticed. Only this may be called by a
  // worker.
  bool watch(const std::string& folder);

  // Never waits.
  void drain(const std::function<void(const FolderEvent&)>& handle);

  // Ends when it is worth draining.
  Task<> activity();

 private:
  class Queue;

  std::shared_ptr<Queue> queue_;
  std::unordered_multimap<int, std::string> folders_;  // One folder can have several spellings.
  std::vector<FolderEvent> pending_;
  Condition arrived_;
  std::atomic<bool> is_blind_ = false;
};

// False on a network's or a virtual machine's shared folder, which others change unseen, and for
// one that cannot be watched.
bool reports_every_change(const std::string& folder);

}  // namespace toolgate::inline base
