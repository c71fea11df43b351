#include "sandbox/linux/seccomp.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <initializer_list>
#include <memory>

#include <seccomp.h>

namespace toolgate::sandbox {
namespace {

constexpr int refused_calls[] = {
    // Mounts and namespaces.
    SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(open_tree),
    SCMP_SYS(move_mount), SCMP_SYS(fsopen), SCMP_SYS(fspick), SCMP_SYS(mount_setattr),
    SCMP_SYS(setns), SCMP_SYS(open_by_handle_at),
    // Other processes' descriptors.
    SCMP_SYS(pidfd_getfd),
    // Keyrings, and large parts of the kernel that ordinary work does not need.
    SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key), SCMP_SYS(bpf),
    SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(syslog)};

constexpr int tracing_calls[] = {SCMP_SYS(ptrace), SCMP_SYS(process_vm_readv),
                                 SCMP_SYS(process_vm_writev)};

// Programs fall back from these when they seem not to exist. clone3 keeps its flags where a filter
// cannot see them, and io_uring makes sockets behind its back.
constexpr int absent_calls[] = {SCMP_SYS(clone3), SCMP_SYS(io_uring_setup)};

scmp_arg_cmp has_bits(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

// The kernel reads only the low half of an int.
scmp_arg_cmp is_int(unsigned argument, scmp_datum_t value) {
  return has_bits(argument, 0xFFFF'FFFF, value);
}

class Filter {
 public:
  void refuse(int call, int error, std::initializer_list<scmp_arg_cmp> when = {}) {
    if (status_ != 0) return;
    status_ = seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(static_cast<unsigned>(error)),
                                     call, static_cast<unsigned>(when.size()), when.begin());
  }

  // A call by another architecture's numbers would pass every rule, so it kills.
  Result<> load() {
    if (status_ == 0)
      status_ = seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    if (status_ == 0) status_ = seccomp_load(context_.get());
    errno = -status_;
    if (status_ != 0) return fail_errno("cannot apply seccomp");
    return {};
  }

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> context_{seccomp_init(SCMP_ACT_ALLOW),
                                                             seccomp_release};
  int status_ = 0;
};

void limit_sockets(Filter& filter, bool allows_ip) {
  const int call = SCMP_SYS(socket);
  for (scmp_datum_t family = AF_INET; family < AF_NETLINK; ++family) {
    const bool is_ip = family == AF_INET || family == AF_INET6;
    if (is_ip && allows_ip) continue;
    filter.refuse(call, is_ip ? EACCES : EAFNOSUPPORT, {{0, SCMP_CMP_EQ, family, 0}});
  }
  filter.refuse(call, EAFNOSUPPORT, {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  // Listing the network's interfaces takes the routing protocol.
  filter.refuse(call, EPROTONOSUPPORT,
                {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_NE, NETLINK_ROUTE, 0}});
}

void limit_lent_sockets(Filter& filter) {
  // It connects as it sends, which Landlock does not see.
  for (const auto& [call, flags] :
       {std::pair{SCMP_SYS(sendto), 3U}, {SCMP_SYS(sendmsg), 2U}, {SCMP_SYS(sendmmsg), 3U}})
    filter.refuse(call, EOPNOTSUPP, {has_bits(flags, MSG_FASTOPEN, MSG_FASTOPEN)});
  // It would take the clients of a host's server. A lone server works as well without it.
  filter.refuse(SCMP_SYS(setsockopt), 0, {is_int(1, SOL_SOCKET), is_int(2, SO_REUSEPORT)});
}

// An open that only reads can truncate too, and openat2 keeps its flags where no filter sees them.
void refuse_truncating_by_name(Filter& filter) {
  filter.refuse(SCMP_SYS(truncate), EACCES);
  filter.refuse(SCMP_SYS(openat2), ENOSYS);
  for (const scmp_datum_t mode : {O_RDONLY, O_ACCMODE}) {
    filter.refuse(SCMP_SYS(open), EACCES, {has_bits(1, O_ACCMODE | O_TRUNC, mode | O_TRUNC)});
    filter.refuse(SCMP_SYS(openat), EACCES, {has_bits(2, O_ACCMODE | O_TRUNC, mode | O_TRUNC)});
  }
}

}  // namespace

bool has_seccomp() {
  return prctl(PR_GET_SECCOMP) >= 0;
}

Result<> apply_seccomp(const Allowances& allowed) {
  Filter filter;
  for (const int call : tracing_calls) {
    if (!allowed.allows_tracing) filter.refuse(call, EPERM);
  }
  for (const int call : refused_calls) filter.refuse(call, EPERM);
  for (const int call : absent_calls) filter.refuse(call, ENOSYS);
  for (const int call : {SCMP_SYS(clone), SCMP_SYS(unshare)}) {
    filter.refuse(call, EPERM, {has_bits(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  }
  // Both type into a terminal.
  filter.refuse(SCMP_SYS(ioctl), EPERM, {is_int(1, TIOCSTI)});
  filter.refuse(SCMP_SYS(ioctl), EPERM, {is_int(1, TIOCLINUX)});
  limit_sockets(filter, allowed.allows_ip_sockets);
  if (allowed.has_lent_sockets) limit_lent_sockets(filter);
  if (!allowed.allows_truncating_by_name) refuse_truncating_by_name(filter);
  return filter.load();
}

}  // namespace toolgate::sandbox
