#include "base/async/folder_events.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/files.h"

namespace toolgate {

FolderEvents::FolderEvents(Interest interest)
    : mask_(IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR |
            (interest == Interest::names_and_contents ? IN_CLOSE_WRITE | IN_ATTRIB : 0)) {
  if (Fd queue(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)); queue) events_.emplace(std::move(queue));
  is_blind_ = !events_;
}

bool FolderEvents::watch(const std::string& folder) {
  if (is_blind_) return true;
  const int id = inotify_add_watch(events_->fd(), folder.c_str(), mask_);
  if (id < 0) {
    is_blind_ = errno != ENOENT && errno != ENOTDIR && errno != EACCES;
    return errno != ENOENT && errno != ENOTDIR;
  }
  const auto [first, last] = folders_.equal_range(id);
  if (std::none_of(first, last, [&](const auto& known) { return known.second == folder; })) {
    folders_.emplace(id, folder);
  }
  return true;
}

void FolderEvents::drain(const std::function<void(const FolderEvent&)>& handle) {
  if (is_blind_) {
    handle({});
    return;
  }
  static std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(events_->fd(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size;
         at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
      if (event.len == 0) {
        handle({});
        continue;
      }
      for (auto [each, last] = folders_.equal_range(event.wd); each != last; ++each) {
        handle({.path = join_path(each->second, at + sizeof event),
                .is_folder = (event.mask & IN_ISDIR) != 0,
                .was_created = (event.mask & IN_CREATE) != 0});
      }
    }
  }
}

Task<> FolderEvents::activity() {
  if (is_blind_) {
    co_await sleep_for(std::chrono::seconds(1));
  } else {
    co_await events_->readable();
  }
}

}  // namespace toolgate
