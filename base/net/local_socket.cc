#include "base/net/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "base/os/files.h"

namespace toolgate::inline base {
namespace {

// Going by a descriptor also keeps the folder's name out of /proc/net/unix.
Fd socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const Fd folder(open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  format("{}/{}", folder.way(), base_name(path))
      .copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  Fd made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made || attach(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return made;
}

using StreamNumbers = std::array<int, 3>;

// One byte, with room for the descriptors.
struct StreamMessage {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(StreamNumbers))> room{};
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
};

}  // namespace

Result<Fd> listen_at(const std::string& path) {
  Fd made = socket_at(path, bind);
  if (!made || listen(made.get(), SOMAXCONN) != 0) return fail_errno("cannot listen at " + path);
  return made;
}

Result<Fd> connect_at(const std::string& path) {
  Fd made = socket_at(path, connect);
  if (!made) return fail_errno("cannot connect to " + path);
  return made;
}

bool send_streams(int socket, const std::array<int, 3>& streams) {
  StreamMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof streams);
  std::memcpy(CMSG_DATA(rights), streams.data(), sizeof streams);
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

std::expected<std::array<Fd, 3>, std::string> receive_streams(int socket) {
  StreamMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return std::unexpected("");
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof(StreamNumbers)))
    return std::unexpected(std::string(1, message.byte));
  StreamNumbers numbers{};
  std::memcpy(numbers.data(), CMSG_DATA(rights), sizeof numbers);
  return std::array{Fd(numbers[0]), Fd(numbers[1]), Fd(numbers[2])};
}

}  // namespace toolgate::inline base
