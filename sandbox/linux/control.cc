#include "sandbox/linux/control.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace toolgate::sandbox {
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

// One buffer of bytes, and room for one descriptor.
class Packet {
 public:
  Packet(char* bytes, std::size_t size) : bytes_{bytes, size} {}

  msghdr* with_room_for_fd() {
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
    return &header_;
  }

  msghdr* carrying(const Fd& fd) {
    if (!fd) return &header_;
    cmsghdr* rights = CMSG_FIRSTHDR(with_room_for_fd());
    *rights = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int number = fd.get();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    return &header_;
  }

  Fd take_fd() {
    int number = -1;
    if (cmsghdr* rights = CMSG_FIRSTHDR(&header_))
      std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    return Fd(number);
  }

 private:
  iovec bytes_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{.msg_iov = &bytes_, .msg_iovlen = 1};
};

}  // namespace

Result<ControlSockets> make_control_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  return ControlSockets{Fd(ends[0]), Fd(ends[1])};
}

bool send_control(int socket, const Control& control) {
  const Header header{static_cast<int>(control.kind), control.number};
  std::string packet(sizeof header, '\0');
  std::memcpy(packet.data(), &header, sizeof header);
  packet += control.text;
  Packet message(packet.data(), packet.size());
  while (sendmsg(socket, message.carrying(control.fd), MSG_NOSIGNAL) < 0) {
    if (!should_retry(socket, POLLOUT)) return false;
  }
  return true;
}

std::optional<Control> receive_control(int socket) {
  std::array<char, 8192> packet{};
  ssize_t size = 0;
  Packet message(packet.data(), packet.size());
  while ((size = recvmsg(socket, message.with_room_for_fd(), MSG_CMSG_CLOEXEC)) < 0) {
    // A keeper that ends with a packet unread resets the socket, but its own are still there.
    if (errno != ECONNRESET && !should_retry(socket, POLLIN)) return std::nullopt;
  }
  Header header{};
  if (static_cast<std::size_t>(size) < sizeof header) return std::nullopt;
  std::memcpy(&header, packet.data(), sizeof header);
  return Control{static_cast<Control::Kind>(header.kind), header.number,
                 std::string(packet.data() + sizeof header, packet.data() + size),
                 message.take_fd()};
}

}  // namespace toolgate::sandbox
