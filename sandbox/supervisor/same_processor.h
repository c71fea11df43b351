// Keeps this thread and a paused one on the present processor. The kernel does so by itself for all
// but the handing in of a descriptor, for which it wakes an idle one, and in a virtual machine that
// takes longer than the whole act.
#pragma once

#include <sched.h>

namespace toolgate::sandbox {

class SameProcessor {
 public:
  explicit SameProcessor(pid_t paused) : paused_(paused) {
    const int present = sched_getcpu();
    is_held_ = present >= 0 && sched_getaffinity(paused, sizeof theirs_, &theirs_) == 0 &&
               CPU_COUNT(&theirs_) > 1 && CPU_ISSET(present, &theirs_) &&
               sched_getaffinity(0, sizeof own_, &own_) == 0;
    if (!is_held_) return;
    cpu_set_t only{};
    CPU_SET(present, &only);
    sched_setaffinity(paused, sizeof only, &only);
    sched_setaffinity(0, sizeof only, &only);
  }
  SameProcessor(const SameProcessor&) = delete;
  SameProcessor& operator=(const SameProcessor&) = delete;

  // Before the other goes on, so that it never sees this.
  ~SameProcessor() {
    if (!is_held_) return;
    sched_setaffinity(paused_, sizeof theirs_, &theirs_);
    sched_setaffinity(0, sizeof own_, &own_);
  }

 private:
  pid_t paused_;
  bool is_held_ = false;
  cpu_set_t theirs_{};
  cpu_set_t own_{};
};

}  // namespace toolgate::sandbox
