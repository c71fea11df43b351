#include "sandbox/linux/control.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace toolgate {
namespace {

struct Header {
  int kind;
  int number;
};

// A keeper answers at once, unless something is very wrong.
bool should_retry(int socket, short event) {
  constexpr int patience_ms = 10'000;
  pollfd wanted{.fd = socket, .events = event};
  return errno == EINTR || (errno == EAGAIN && poll(&wanted, 1, patience_ms) != 0);
}

}  // namespace

bool send_control(int socket, const Control& control) {
  const Header header{static_cast<int>(control.kind), control.number};
  std::string packet(sizeof header, '\0');
  std::memcpy(packet.data(), &header, sizeof header);
  packet += control.text;
  while (send(socket, packet.data(), packet.size(), MSG_NOSIGNAL) < 0) {
    if (!should_retry(socket, POLLOUT)) return false;
  }
  return true;
}

std::optional<Control> receive_control(int socket) {
  std::array<char, 8192> packet{};
  ssize_t size = 0;
  while ((size = recv(socket, packet.data(), packet.size(), 0)) < 0) {
    // A keeper that ends with a packet unread resets the socket, but its own are still there.
    if (errno != ECONNRESET && !should_retry(socket, POLLIN)) return std::nullopt;
  }
  Header header{};
  if (static_cast<std::size_t>(size) < sizeof header) return std::nullopt;
  std::memcpy(&header, packet.data(), sizeof header);
  return Control{static_cast<Control::Kind>(header.kind), header.number,
                 std::string(packet.data() + sizeof header, packet.data() + size)};
}

}  // namespace toolgate
