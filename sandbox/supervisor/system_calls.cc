#include "sandbox/supervisor/system_calls.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "sandbox/linux/control.h"

namespace toolgate::sandbox {
namespace {

// Newer than Debian 12's headers, and the same on every architecture.
constexpr int fchmodat2_call = 452;
constexpr int setxattrat_call = 463;

constexpr SystemCall paused_calls[] = {
    {SYS_openat, Deed::open, "dpfv"},
    {SYS_openat2, Deed::open, "dphv"},
    {SYS_mkdirat, Deed::make_folder, "dpv"},
    {SYS_mknodat, Deed::make_node, "dpv"},
    {SYS_symlinkat, Deed::make_symlink, "tdp"},
    {SYS_linkat, Deed::link, "dpDPf"},
    {SYS_renameat, Deed::rename, "dpDP"},
    {SYS_renameat2, Deed::rename, "dpDPf"},
    {SYS_unlinkat, Deed::remove, "dpf"},
    {SYS_truncate, Deed::truncate, "pv"},
    {SYS_fchmod, Deed::change_mode, "ov"},
    {SYS_fchmodat, Deed::change_mode, "dpv"},
    {fchmodat2_call, Deed::change_mode, "dpvf"},
    {SYS_setxattr, Deed::set_attribute, "ptbvf"},
    {SYS_lsetxattr, Deed::set_attribute, "ptbvf", AT_SYMLINK_NOFOLLOW},
    {SYS_fsetxattr, Deed::set_attribute, "otbvf"},
    {SYS_socket, Deed::make_socket, "dfv"},
    {SYS_bind, Deed::bind, "dbv"},
    {SYS_listen, Deed::listen, "d"},
    {SYS_connect, Deed::connect, "dbv"},
    {SYS_umask, Deed::set_umask},
    {SYS_execve, Deed::run, "pw"},
    {SYS_execveat, Deed::run, "dpw-f"},
#ifdef SYS_open
    {SYS_open, Deed::open, "pfv"},
    {SYS_creat, Deed::open, "pv", O_WRONLY | O_CREAT | O_TRUNC},
    {SYS_mkdir, Deed::make_folder, "pv"},
    {SYS_mknod, Deed::make_node, "pv"},
    {SYS_symlink, Deed::make_symlink, "tp"},
    {SYS_link, Deed::link, "pP"},
    {SYS_rename, Deed::rename, "pP"},
    {SYS_unlink, Deed::remove, "p"},
    {SYS_rmdir, Deed::remove, "p", AT_REMOVEDIR},
    {SYS_chmod, Deed::change_mode, "pv"},
#endif
};

// The sandbox's other filter has checked the architecture.
std::vector<sock_filter> pausing_filter(Pauses pauses) {
  constexpr sock_filter pause = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  constexpr sock_filter go_on = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const auto load = [](std::size_t at) -> sock_filter {
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(at));
  };
  const auto if_call = [](int number, std::uint8_t steps) -> sock_filter {
    return BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(number), 0, steps);
  };
  std::vector<sock_filter> steps{load(offsetof(seccomp_data, nr))};
  for (const SystemCall& call : paused_calls) {
    if (call.deed == Deed::make_socket && pauses == Pauses::changes) continue;
    const std::size_t flags = std::string_view(call.arguments).find('f');
    if (call.deed != Deed::open || flags == std::string_view::npos) {
      steps.insert(steps.end(), {if_call(call.number, 1), pause});
      continue;
    }
    constexpr unsigned changing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
    constexpr sock_filter if_changing = BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, changing, 0, 1);
    constexpr sock_filter if_of_file =
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_PATH | O_DIRECTORY, 1, 0);
    const bool pauses_reads = pauses == Pauses::all;
    steps.insert(steps.end(), {if_call(call.number, pauses_reads ? 6 : 4),
                               load(offsetof(seccomp_data, args) + (flags * sizeof(std::uint64_t))),
                               if_changing, pause});
    if (pauses_reads) steps.insert(steps.end(), {if_of_file, pause});
    steps.push_back(go_on);
  }
  constexpr sock_filter absent = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
  steps.insert(steps.end(), {if_call(setxattrat_call, 1), absent, go_on});
  return steps;
}

// Once the supervisor has taken a call up, a signal must not make the program repeat it.
constexpr unsigned listener_flags =
    SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

int listen_with(std::span<sock_filter> steps) {
  const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listener_flags, &program));
}

}  // namespace

const SystemCall* find_system_call(int number) {
  const auto* found = std::ranges::find(paused_calls, number, &SystemCall::number);
  return found == std::end(paused_calls) ? nullptr : found;
}

bool can_supervise() {
  // Under no filter, the flags are all that can be refused, and they are checked before the
  // program.
  if (prctl(PR_GET_SECCOMP) == 0) {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listener_flags, nullptr) < 0 &&
           errno == EFAULT;
  }
  std::vector<sock_filter> steps = pausing_filter(Pauses::changes);
  const pid_t child = fork();
  if (child == 0)
    _exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && listen_with(steps) >= 0 ? 0 : 1);
  int status = 1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

Result<> submit_to_supervisor(int socket, Pauses pauses) {
  std::vector<sock_filter> steps = pausing_filter(pauses);
  // The keeper's copy of the gate is not, and then its first call could not be read.
  prctl(PR_SET_DUMPABLE, 1);
  Fd listener(listen_with(steps));
  if (!listener ||
      !send_control(socket, {.kind = Control::Kind::socket, .fd = std::move(listener)}))
    return fail_errno("cannot hand its acts to the supervisor");
  return {};
}

}  // namespace toolgate::sandbox
