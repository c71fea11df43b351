#include "base/async/spare_memory.h"

#include <malloc.h>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

Task<> recycle_spare_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc takes.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  while (true) {
    co_await next_event();
    co_await sleep_for(std::chrono::seconds(1));
    malloc_trim(0);
  }
}

}  // namespace toolgate::inline base
