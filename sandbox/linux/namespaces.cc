#include "sandbox/linux/namespaces.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "base/os/fd.h"

namespace toolgate::sandbox {

namespace {

constexpr unsigned long own_processes = CLONE_NEWPID | CLONE_NEWUSER;

pid_t fork_with(unsigned long more) {
  return static_cast<pid_t>(
      syscall(SYS_clone, CLONE_NEWNS | CLONE_NEWIPC | SIGCHLD | more, 0, 0, 0, 0));
}

pid_t fork_sibling(int network, int processes) {
  if (network < 0) return fork_with(own_processes | CLONE_NEWNET | CLONE_PARENT);
  const Fd owner(ioctl(network, NS_GET_USERNS));
  if (setns(owner.get(), CLONE_NEWUSER) != 0 || setns(network, CLONE_NEWNET) != 0) return -1;
  if (processes < 0) return fork_with(own_processes | CLONE_PARENT);
  return setns(processes, CLONE_NEWPID) == 0 ? fork_with(CLONE_PARENT) : -1;
}

}  // namespace

// Joining cannot be undone, and only the C library's fork frees the locks that a worker holds. So
// for either a go-between comes first, and makes the child its own sibling.
Forked fork_into_namespaces(int network, int processes, int errors) {
  if (network < 0 && __libc_single_threaded != 0) return {fork_with(own_processes | CLONE_NEWNET)};
  auto report = make_pipe();
  const pid_t between = report ? fork() : -1;
  if (between != 0) return {between, between > 0 ? std::move(report->read) : Fd()};
  const pid_t child = fork_sibling(network, processes);
  if (child == 0) return {0};
  const int outcome = child > 0 ? child : -errno;
  if (child < 0 && errors >= 0)
    write_all(errors,
              format("toolgate: {}\n", fail_errno("cannot start a process").error().message));
  _exit(write(report->write.get(), &outcome, sizeof outcome) < 0 ? 1 : 0);
}

pid_t Forked::id() {
  if (!report_) return id_;
  int outcome = -ECHILD;  // The child's id, or else the negated errno.
  std::ignore = read(std::exchange(report_, {}).get(), &outcome, sizeof outcome);
  waitpid(id_, nullptr, 0);
  if (outcome < 0) errno = -outcome;
  return id_ = std::max(outcome, -1);
}

Result<Fd> network_of(const Fd& socket) {
  Fd network(ioctl(socket.get(), SIOCGSKNS));
  if (!network) return fail_errno("cannot share the sandbox's network");
  return network;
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

}  // namespace toolgate::sandbox
