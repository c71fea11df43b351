#include "sandbox/linux/confine.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sandbox/linux/landlock.h"
#include "sandbox/linux/seccomp.h"
#include "sandbox/supervisor/system_calls.h"

namespace toolgate::sandbox {
namespace {

// A limit is only ever lowered.
Result<> apply_limits(const Plan& plan) {
  constexpr std::array resources{RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_DATA, RLIMIT_FSIZE,
                                 RLIMIT_CPU};
  for (auto [limit, value] : plan.limits) {
    // Outside a user namespace it counts all of the user's threads; the machine's are no fewer.
    if (struct sysinfo machine{};
        limit == Limit::processes && plan.tier() != Tier::full && sysinfo(&machine) == 0) {
      value += machine.procs;
    }
    const auto resource = resources.at(std::to_underlying(limit));
    rlimit bounds{};
    getrlimit(resource, &bounds);
    bounds = {std::min<rlim_t>(bounds.rlim_cur, value), std::min<rlim_t>(bounds.rlim_max, value)};
    if (setrlimit(resource, &bounds) != 0)
      return fail_errno(format("cannot limit {}", limit_names[limit]));
  }
  // The host's crash handler would be given the dump, and run outside.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  return {};
}

// With no new privileges, not even root gets them back by running a program.
Result<> drop_privileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_capset, &header, none.data()) != 0) {
    return fail_errno("cannot drop privileges");
  }
  return {};
}

}  // namespace

Result<> confine_self(const Plan& plan, const Fd& supervisor) {
  TOOLGATE_CHECK(drop_privileges());
  const int abi = plan.enforcement.landlock_abi;
  if (abi > 0) TOOLGATE_CHECK(apply_landlock(plan));
  const bool has_network = plan.tier() == Tier::full || plan.has_broker() ||
                           plan.enforcement[Capability::net_off].status == Status::degraded;
  // Landlock or a namespace keeps a debugger to the sandbox's own processes.
  TOOLGATE_CHECK(apply_seccomp(
      {.allows_ip_sockets = has_network,
       .has_lent_sockets = plan.has_lent_sockets(),
       .allows_tracing = plan.tier() >= Tier::landlock,
       .allows_truncating_by_name =
           plan.tier() != Tier::landlock || Machine{.landlock_abi = abi}.holds_truncation()}));
  const Pauses pauses = plan.tier() == Tier::full ? Pauses::changes : Pauses::all;
  if (plan.is_supervised) TOOLGATE_CHECK(submit_to_supervisor(supervisor.get(), pauses));
  return apply_limits(plan);
}

}  // namespace toolgate::sandbox
