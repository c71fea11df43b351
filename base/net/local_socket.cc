#include "base/net/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/os/files.h"

namespace toolgate::inline base {
namespace {

// Going by a descriptor also keeps the folder's name out of /proc/net/unix.
Fd socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const Fd folder(open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  format("/proc/self/fd/{}/{}", folder.get(), base_name(path))
      .copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  Fd made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made || attach(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return made;
}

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

}  // namespace toolgate::inline base
