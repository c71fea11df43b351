#include "state/audit/syncing.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/async/event_loop.h"
#include "base/async/workers.h"
#include "base/log.h"
#include "base/os/files.h"
#include "state/audit/checkpoints.h"

namespace toolgate::state {
namespace {

constexpr Duration sync_delay = std::chrono::milliseconds(500);

struct Unsynced {
  std::map<std::string, PartEnds> folders;
  TaskSet timer;
};

// Never destroyed, since its timer must not outlive the event loop's own storage.
Unsynced& unsynced() {
  static Unsynced& instance = *new Unsynced;
  return instance;
}

void sync_path(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && fdatasync(file.get()) != 0 && errno != EINVAL)
    log_line(fail_errno(format("audit trail: cannot sync {}", path)).error().message);
}

void sign_ends(const std::string& folder, const PartEnds& ends) {
  log_failure("the audit trail's last records are not signed", sign_file_ends(folder, ends));
}

// Records come first, so that a power cut leaves no checkpoint of one that is lost.
void sync_and_sign(const std::map<std::string, PartEnds>& folders) {
  for (const auto& [folder, ends] : folders) {
    for (const auto& [name, hash] : ends) sync_path(join_path(folder, name));
    sync_path(folder);
    sign_ends(folder, ends);
  }
}

Task<> sync_after_delay() {
  co_await sleep_for(sync_delay);
  start_chore(Chore::files, std::bind_front(sync_and_sign, std::exchange(unsynced().folders, {})));
}

}  // namespace

void sync_soon(const std::string& path, const std::string& last_hash) {
  auto& [folders, timer] = unsynced();
  folders[parent_path(path)][std::string(base_name(path))] = last_hash;
  if (timer.empty()) timer.start(sync_after_delay());
}

void sync_now() {
  sync_and_sign(std::exchange(unsynced().folders, {}));
}

// The child shares this process's memory, since a fork would add a third to a hook's time. So it
// touches only what is never freed.
void sync_after_exit() {
#ifdef __SANITIZE_THREAD__
  sync_now();  // Its runtime takes any clone for a fork, and cannot share its memory.
#endif
  struct Handover {
    std::array<int, 4> files{-1, -1, -1, -1};
    alignas(16) std::array<char, 16384> stack;
  };
  static Handover handover;
  auto& folders = unsynced().folders;
  if (folders.size() != 1 || folders.begin()->second.size() >= handover.files.size()) return;
  const auto& [folder, ends] = *folders.begin();
  sign_ends(folder, ends);
  handover.files.back() = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  std::ranges::transform(ends, handover.files.begin(), [](const auto& end) {
    return openat(handover.files.back(), end.first.c_str(), O_RDONLY | O_CLOEXEC);
  });
  const auto sync_files = [](void*) {
    // The agent waits for its pipes to close too.
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (const int file : handover.files) {
      if (file >= 0) fdatasync(file);
    }
    return 0;
  };
  if (clone(sync_files, handover.stack.end(), CLONE_VM, nullptr) > 0) folders.clear();
}

}  // namespace toolgate::state
