#include "sandbox/linux/machine.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mounts.h"
#include "sandbox/linux/namespaces.h"
#include "sandbox/linux/seccomp.h"
#include "sandbox/supervisor/system_calls.h"

namespace toolgate::sandbox {
namespace {

constexpr const char* apparmor_restriction =
    "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

Result<> try_setting_up(Account account) {
  TOOLGATE_CHECK(map_account(account));
  TOOLGATE_CHECK(try_mounting());
  return bring_up_loopback();
}

// Ubuntu lets a user namespace be made, and then refuses all that it is for.
std::string namespace_problem() {
  auto answer = make_pipe();
  if (!answer) return answer.error().message;
  const Account account{geteuid(), getegid()};
  const pid_t child = fork_into_namespaces().id();
  if (child < 0) return fail_errno("cannot make one").error().message;
  if (child == 0) {
    const Result<> tried = try_setting_up(account);
    _exit(tried || write_all(answer->write.get(), tried.error().message) ? 0 : 1);
  }
  answer->write = Fd();
  const std::string problem = read_to_end(answer->read.get());
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 ? problem : "the process that tried them was killed";
}

}  // namespace

Machine probe_machine() {
  Machine machine = machine_with_namespaces();
  machine.no_namespaces = namespace_problem();
  if (!machine.no_namespaces.empty() && apparmor_restricts_namespaces())
    machine.no_namespaces += "; AppArmor restricts them, and `toolgate doctor` says what to do";
  return machine;
}

Machine machine_with_namespaces() {
  const std::string scope = text_or_empty("/proc/sys/kernel/yama/ptrace_scope", 4096);
  return {.landlock_abi = landlock_abi(),
          .has_seccomp = has_seccomp(),
          .is_root = geteuid() == 0,
          .has_listener = can_supervise(),
          .ptrace_scope = scope.empty() ? 0 : scope.front() - '0'};
}

std::string circumstances() {
  struct stat mounts{};
  stat("/proc/self/ns/mnt", &mounts);
  std::string text = format("{} {} {}\n", geteuid(), mounts.st_ino, prctl(PR_GET_SECCOMP));
  for (const char* path : {"/proc/sys/kernel/random/boot_id", "/proc/self/uid_map",
                           "/proc/self/attr/current", "/proc/sys/user/max_user_namespaces",
                           "/proc/sys/kernel/unprivileged_userns_clone", apparmor_restriction}) {
    text += read_file(path, 4096).value_or(std::nullopt).value_or("none\n");
  }
  return text;
}

bool apparmor_restricts_namespaces() {
  return text_or_empty(apparmor_restriction, 4096).starts_with('1');
}

}  // namespace toolgate::sandbox
