#include "sandbox/linux/namespaces.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"

namespace toolgate {

pid_t fork_into_namespaces() {
  constexpr unsigned long flags =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET | SIGCHLD;
  return static_cast<pid_t>(syscall(SYS_clone, flags, 0, 0, 0, 0));
}

Result<> map_account(Account account) {
  using File = std::pair<const char*, std::string>;
  for (const auto& [path, text] :
       {File{"/proc/self/setgroups", "deny"},
        File{"/proc/self/uid_map", format("{0} {0} 1", account.user)},
        File{"/proc/self/gid_map", format("{0} {0} 1", account.group)}}) {
    const Fd file(open(path, O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), text)) return fail_errno(format("cannot write {}", path));
  }
  return {};
}

Result<> bring_up_loopback() {
  const Fd handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(static_cast<char*>(request.ifr_name), 2);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (ioctl(handle.get(), SIOCSIFFLAGS, &request) != 0)
    return fail_errno("cannot bring up loopback");
  return {};
}

}  // namespace toolgate
