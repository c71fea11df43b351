// A thread in the sandbox that waits in a system call, and what it asked for.
#pragma once

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/types.h>

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "sandbox/supervisor/system_calls.h"

namespace toolgate::sandbox {

// The error is the number that the program gets.
template <typename T>
using Tried = std::expected<T, int>;

struct Operand {
  int descriptor = AT_FDCWD;
  std::string path;  // If it is empty, the descriptor's own file is meant.
};

// A copy of the call's arguments, which the program can no longer change.
struct Act {
  Deed deed = Deed::open;
  Operand at;
  Operand to;
  unsigned flags = 0;
  std::uint64_t value = 0;
  std::uint64_t resolve = 0;  // As openat2 takes it.
  std::string text;
  std::string bytes;
  std::vector<std::string> words;
};

class Paused {
 public:
  void take_up(const seccomp_notif& notice);

  pid_t thread() const { return static_cast<pid_t>(notice_.pid); }
  Deed deed() const { return find_system_call(notice_.data.nr)->deed; }
  Tried<Act> act() const;

  // What one of its descriptors or AT_FDCWD leads to, opened as a path.
  Tried<Fd> open_descriptor(int descriptor);
  // The very same open file, as a socket has to be.
  Fd borrow(int descriptor);
  Fd open_root() { return open_entry("root", O_PATH); }
  mode_t umask();
  void forget_umask() { umask_.reset(); }
  // Its process's id, or with "NSpid" its own, as the sandbox's /proc has them.
  std::string inner_id(std::string_view field);
  // The signals that wait for it and are not blocked, as a mask.
  std::uint64_t waiting_signals();
  bool is_only_thread();

  std::string name();
  std::vector<std::string> words();
  std::string command_line();
  // Where one of its links in /proc leads, such as "cwd".
  std::string link(const char* entry) const;

 private:
  Fd open_entry(const char* entry, int flags);
  std::string status();

  seccomp_notif notice_{};
  // Both are kept while one thread makes call after call.
  Fd folder_;
  std::optional<mode_t> umask_;
};

}  // namespace toolgate::sandbox
