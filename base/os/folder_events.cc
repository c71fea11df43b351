#include "base/os/folder_events.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <set>

#include "base/os/files.h"

namespace toolgate::inline base {

// A user has few inotify queues, and a gate may have many sessions, so all of one interest share
// one.
class FolderEvents::Queue {
 public:
  // Null if the kernel refuses.
  static std::shared_ptr<Queue> shared(Interest interest) {
    static std::array<std::weak_ptr<Queue>, 2> queues;
    std::weak_ptr<Queue>& known = queues.at(std::to_underlying(interest));
    if (auto queue = known.lock()) return queue;
    Fd fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    auto queue = fd ? std::make_shared<Queue>(std::move(fd), interest) : nullptr;
    known = queue;
    return queue;
  }

  Queue(Fd fd, Interest interest)
      : interest_(interest),
        mask_(IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR |
              (interest == Interest::names_and_contents ? IN_CLOSE_WRITE | IN_ATTRIB : 0)),
        fd_(std::move(fd)) {
    tasks_.start(follow());
  }

  // Under the lock, or the folder's first event could find no member that watches it.
  bool add_watch(FolderEvents& member, const std::string& folder) {
    const std::scoped_lock lock(folders_mutex_);
    const int id = inotify_add_watch(fd_.get(), folder.c_str(), mask_);
    if (id < 0) return false;
    const auto [first, last] = member.folders_.equal_range(id);
    if (std::none_of(first, last, [&](const auto& known) { return known.second == folder; }))
      member.folders_.emplace(id, folder);
    return true;
  }
  void join(FolderEvents& member) { members_.insert(&member); }

  void leave(FolderEvents& member) {
    members_.erase(&member);
    if (members_.empty()) return;
    const std::scoped_lock lock(folders_mutex_);
    for (const auto& [id, folder] : member.folders_) {
      const auto watches = [id](const FolderEvents* other) { return other->folders_.contains(id); };
      if (std::ranges::none_of(members_, watches)) inotify_rm_watch(fd_.get(), id);
    }
  }

  void hand_out() {
    if (Arrival::has_looked(last_look_)) return;
    static std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = read(fd_.get(), buffer.data(), buffer.size())) > 0;) {
      const std::scoped_lock lock(folders_mutex_);
      inotify_event event{};
      for (const char* at = buffer.data(); at < buffer.data() + size;
           at += sizeof event + event.len) {
        std::memcpy(&event, at, sizeof event);
        for (FolderEvents* member : members_) give(*member, event, at + sizeof event);
      }
    }
  }

 private:
  static void give(FolderEvents& member, const inotify_event& event, const char* name) {
    constexpr std::size_t max_pending = 16384;
    std::vector<FolderEvent>& pending = member.pending_;
    for (auto [each, last] = member.folders_.equal_range(event.wd); each != last; ++each) {
      pending.push_back({.path = event.len == 0 ? "" : join_path(each->second, name),
                         .is_folder = (event.mask & IN_ISDIR) != 0,
                         .was_created = (event.mask & IN_CREATE) != 0,
                         .was_deleted = (event.mask & IN_DELETE) != 0});
    }
    if ((event.mask & IN_Q_OVERFLOW) != 0 || pending.size() > max_pending) pending.assign(1, {});
    if ((event.mask & IN_IGNORED) != 0) member.folders_.erase(event.wd);
    if (!pending.empty()) member.arrived_.notify();
  }

  Task<> follow() {
    while (true) {
      {
        Stream stream(Fd::duplicate(fd_.get()));
        co_await stream.readable();
      }
      hand_out();
      // With no stream meanwhile, or each file that a build makes would wake the loop. `drain` does
      // not wait for this.
      if (interest_ == Interest::names) co_await sleep_for(std::chrono::milliseconds(10));
    }
  }

  Interest interest_;
  std::uint32_t mask_;
  Fd fd_;
  std::uint64_t last_look_ = 0;
  std::set<FolderEvents*> members_;
  std::mutex folders_mutex_;  // For the `folders_` of all members.
  TaskSet tasks_;
};

FolderEvents::FolderEvents(Interest interest)
    : queue_(Queue::shared(interest)), is_blind_(!queue_) {
  if (queue_) queue_->join(*this);
}

FolderEvents::~FolderEvents() {
  if (queue_) queue_->leave(*this);
}

bool FolderEvents::watch(const std::string& folder) {
  if (is_blind_ || queue_->add_watch(*this, folder)) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  if (errno != EACCES) is_blind_ = true;
  return true;
}

void FolderEvents::drain(const std::function<void(const FolderEvent&)>& handle) {
  if (is_blind_) {
    handle({});
    return;
  }
  queue_->hand_out();
  for (const FolderEvent& event : std::exchange(pending_, {})) handle(event);
}

Task<> FolderEvents::activity() {
  if (is_blind_) {
    co_await sleep_for(std::chrono::seconds(1));
  } else if (pending_.empty()) {
    co_await arrived_.changed();
  }
}

bool reports_every_change(const std::string& folder) {
  constexpr std::array<std::uint64_t, 6> local{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                               BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                               TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(local, static_cast<std::uint64_t>(system.f_type)) > 0 &&
         access(folder.c_str(), R_OK) == 0;
}

}  // namespace toolgate::inline base
