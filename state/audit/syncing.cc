#include "state/audit/syncing.h"

#include <fcntl.h>
#include <unistd.h>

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

void sync_after_exit() {
  if (unsynced().paths.empty()) return;
  const pid_t child = fork();
  if (child > 0) unsynced().paths.clear();
  if (child != 0) return;
  // The agent waits for its pipes to close too.
  close_range(0, ~0U, 0);
  sync_now();
  _exit(0);
}

}  // namespace toolgate::state
