#include "gate/policy/file_watcher.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/files.h"
#include "gate/policy/disk.h"

namespace toolgate {
namespace {

// A file that was only just created is empty, and reading it now would lose its rules.
bool is_being_created(const inotify_event& event, const std::string& path) {
  struct stat status{};
  return (event.mask & IN_CREATE) != 0 && lstat(path.c_str(), &status) == 0 &&
         S_ISREG(status.st_mode) && status.st_size == 0;
}

}  // namespace

FileWatcher::FileWatcher() {
  if (Fd events(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)); events)
    events_.emplace(std::move(events));
}

void FileWatcher::watch(const std::vector<std::string>& paths) {
  paths_.clear();
  blind_ = !events_;
  for (const std::string& path : paths) {
    watch_name(path);
    if (const auto target = real_path(path); target && *target != path) watch_name(*target);
    for (std::string folder = parent_path(path); folder != "/"; folder = parent_path(folder)) {
      if (disk().kind_of(folder) == FileKind::symlink) watch_name(folder);
    }
  }
}

void FileWatcher::watch_name(const std::string& path) {
  if (!events_) return;
  constexpr std::uint32_t mask = IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB |
                                 IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR;
  const std::string folder = parent_path(path);
  if (const int watch = inotify_add_watch(events_->fd(), folder.c_str(), mask); watch >= 0) {
    paths_[watch].insert(path);
  } else if (errno == ENOENT || errno == ENOTDIR) {
    watch_name(folder);
    if (is_folder(folder)) watch_name(path);  // It was made between the two watches.
  } else {
    blind_ = true;
  }
}

bool FileWatcher::take_changes() {
  bool changed = blind_;
  static std::array<char, 4096> buffer;
  for (ssize_t size = 0;
       events_ && (size = read(events_->fd(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size;
         at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      // With no name, it concerns a watched folder itself, or events were lost.
      if (event.len == 0) {
        changed = true;
        continue;
      }
      const std::string_view name = at + sizeof event;
      changed = changed || std::ranges::any_of(paths_[event.wd], [&](const std::string& path) {
                  return base_name(path) == name && !is_being_created(event, path);
                });
    }
  }
  return changed;
}

Task<> FileWatcher::activity() {
  if (blind_ || !events_) {
    co_await sleep_for(std::chrono::seconds(1));
  } else {
    co_await events_->readable();
  }
}

}  // namespace toolgate
