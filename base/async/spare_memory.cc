#include "base/async/spare_memory.h"

#include <malloc.h>
#include <sanitizer/asan_interface.h>

#include <array>
#include <vector>

#include "base/async/event_loop.h"

namespace toolgate {
namespace {

constexpr std::size_t frame_step = 64;

// By their size in steps. It is never destroyed, since tasks may end as the process does.
auto& spare_frames() {
  static auto* const frames = new std::array<std::vector<void*>, 64>;
  return *frames;
}

}  // namespace

void* allocate_frame(std::size_t size) {
  const std::size_t steps = (size / frame_step) + 1;
  static const bool off = getenv("NOPOOL");
  if (off || steps >= spare_frames().size() || spare_frames()[steps].empty())
    return operator new(steps * frame_step);
  void* frame = spare_frames()[steps].back();
  spare_frames()[steps].pop_back();
  ASAN_UNPOISON_MEMORY_REGION(frame, size);
  return frame;
}

void free_frame(void* frame, std::size_t size) {
  const std::size_t steps = (size / frame_step) + 1;
  static const bool off = getenv("NOPOOL");
  if (off || steps >= spare_frames().size()) {
    operator delete(frame);
    return;
  }
  ASAN_POISON_MEMORY_REGION(frame, size);
  spare_frames()[steps].push_back(frame);
}

Task<> recycle_spare_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc takes.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  if (!getenv("FAST"))
    mallopt(M_MXFAST, 0);  // Merging small blocks later takes longer than doing so at once.
  while (true) {
    co_await next_event();
    co_await sleep_for(std::chrono::seconds(1));
    for (std::vector<void*>& frames : spare_frames()) {
      for (void* frame : std::exchange(frames, {})) operator delete(frame);
    }
    malloc_trim(0);
  }
}

}  // namespace toolgate
