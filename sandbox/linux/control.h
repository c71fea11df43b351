// The packets between the gate and a keeper.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace toolgate {

struct Control {
  enum class Kind : std::uint8_t {
    // To the keeper. When the gate's end closes, the keeper kills everything.
    signal,          // `number`, for the program's process group.
    fence,           // `text` is its path, and `number` its Mount::Kind.
    opening,         // The same for a mount that is no fence.
    restore_fences,  // Among the mounts sent since the last time.
    // From the keeper.
    restored,  // `text` says why not, or is empty.
    stopped,
    ended,  // `number` is the wait status. Nothing is left running.
  };

  Kind kind = Kind::signal;
  int number = 0;
  std::string text;
};

// Waits for room. False if the other side has gone.
bool send_control(int socket, const Control& control);

// Waits for a packet. Nothing if the other side has gone.
std::optional<Control> receive_control(int socket);

}  // namespace toolgate
