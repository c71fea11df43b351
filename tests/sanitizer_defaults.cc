// For a sanitized toolgate that runs in a sandbox, which passes on no options and refuses the
// tracing by which leaks are found.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0";
}

// A file tool searches on threads of its own, in a fork of the gate.
extern "C" const char* __tsan_default_options() {
  return "die_after_fork=0";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#ifdef __SANITIZE_THREAD__
#include <unistd.h>

#include <csignal>
#include <thread>

// In the fork of a lone thread, the runtime starts one of its own, and no process with two can
// join a user namespace.
[[gnu::constructor]] static void keep_second_thread() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([] {
    while (true) pause();
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}
#endif
