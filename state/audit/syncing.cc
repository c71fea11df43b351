#include "state/audit/syncing.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/async/event_loop.h"
#include "base/async/workers.h"
#include "base/log.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

constexpr Duration sync_delay = std::chrono::milliseconds(500);

struct Unsynced {
  std::set<std::string, std::less<>> paths;
  TaskSet timer;
};

// Never destroyed, since its timer must not outlive the event loop's own storage.
Unsynced& unsynced() {
  static Unsynced& instance = *new Unsynced;
  return instance;
}

void sync_paths(const std::set<std::string, std::less<>>& paths) {
  for (const std::string& path : paths) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file && fdatasync(file.get()) != 0 && errno != EINVAL)
      log_line(fail_errno(format("audit trail: cannot sync {}", path)).error().message);
  }
}

Task<> sync_after_delay() {
  co_await sleep_for(sync_delay);
  start_chore(Chore::files, std::bind_front(sync_paths, std::exchange(unsynced().paths, {})));
}

}  // namespace

void sync_soon(const std::string& path) {
  auto& [paths, timer] = unsynced();
  if (paths.contains(path)) return;
  paths.insert({path, parent_path(path)});
  if (timer.empty()) timer.start(sync_after_delay());
}

void sync_now() {
  sync_paths(std::exchange(unsynced().paths, {}));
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
  auto& paths = unsynced().paths;
  if (paths.empty() || paths.size() > handover.files.size()) return;
  std::ranges::transform(paths, handover.files.begin(), [](const std::string& path) {
    return open(path.c_str(), O_RDONLY | O_CLOEXEC);
  });
  const auto sync_files = [](void*) {
    // The agent waits for its pipes to close too.
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (const int file : handover.files) {
      if (file >= 0) fdatasync(file);
    }
    return 0;
  };
  if (clone(sync_files, handover.stack.end(), CLONE_VM, nullptr) > 0) paths.clear();
}

}  // namespace toolgate::state
