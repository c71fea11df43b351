// The system calls at which a supervised program pauses, and the filter that pauses it.
#pragma once

#include <cstdint>

#include "base/result.h"

namespace toolgate::sandbox {

enum class Deed : std::uint8_t {
  open,
  make_folder,
  make_node,
  make_symlink,
  link,
  rename,
  remove,
  truncate,
  change_mode,
  set_attribute,  // An access list is one, and changes the mode too.
  make_socket,    // With its family, type and protocol as descriptor, flags and value.
  bind,
  listen,
  connect,
  run,
  set_umask,  // It is only noted, so that the umask need not be read for each new file.
};

struct SystemCall {
  int number = 0;
  Deed deed = Deed::open;
  // A letter for each argument: `d` a folder's descriptor, `p` a path, `D` and `P` the same for the
  // new name, `o` an open file, `f` flags, `v` a mode or size, `t` text, `b` bytes of size `v`,
  // `h` openat2's structure, `w` words, and `-` one that does not matter.
  const char* arguments = "";
  unsigned flags = 0;  // That it always has.
};

// Null for any other.
const SystemCall* find_system_call(int number);

// False on a kernel before 5.19, and under a runtime that has the one listener for itself.
bool can_supervise();

// With no namespaces, the supervisor also opens files for reading, and makes sockets.
enum class Pauses : std::uint8_t { changes, all };

// For this process and all that it starts. The supervisor gets its listener through `socket`.
Result<> submit_to_supervisor(int socket, Pauses pauses);

}  // namespace toolgate::sandbox
