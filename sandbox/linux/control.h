// The packets between the gate and a keeper.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/os/fd.h"

namespace toolgate::sandbox {

struct Control {
  enum class Kind : std::uint8_t {
    // To the keeper. When the gate's end closes, the keeper kills everything.
    signal,          // `number`, for the program's process group, or all if it shares processes.
    fence,           // `text` is its path, and `number` its Mount::Kind.
    opening,         // The same for a mount that is no fence.
    restore_fences,  // Among the mounts sent since the last time.
    tcp_socket,      // Of the address family `number`, in the sandbox's network.
    udp_socket,
    processes,  // Its PID namespace, which comes back like a socket.
    release,    // Starts the program of a launch that is held.
    // From the keeper.
    socket,    // In `fd`, unless it could not be made.
    restored,  // `text` says why not, or is empty.
    stopped,
    ended,    // `number` is the wait status. Unless it shares processes, nothing is left running.
    emptied,  // Nothing is left of one that does.
  };

  Kind kind = Kind::signal;
  int number = 0;
  std::string text;
  Fd fd;
};

struct ControlSockets {
  Fd gates;
  Fd other;
};

Result<ControlSockets> make_control_sockets();

// Waits for room. False if the other side has gone.
bool send_control(int socket, const Control& control);

// Waits for a packet. Nothing if the other side has gone.
std::optional<Control> receive_control(int socket);

}  // namespace toolgate::sandbox
