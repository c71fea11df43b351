#include "sandbox/linux/landlock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "base/os/fd.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

// Debian 12's headers stop at ABI 2, so the kernel's interface is spelled out here.
using Rights = std::uint64_t;
constexpr Rights may_execute = 1U << 0U;
constexpr Rights may_write_file = 1U << 1U;
constexpr Rights may_read_file = 1U << 2U;
constexpr Rights may_list = 1U << 3U;
constexpr Rights make_device = (1U << 6U) | (1U << 11U);
constexpr Rights make_socket = 1U << 9U;
constexpr Rights of_first_abi = (1U << 13U) - 1;
constexpr Rights move_between_folders = 1U << 13U;  // ABI 2
constexpr Rights may_truncate = 1U << 14U;          // ABI 3
constexpr Rights reach_unix_socket = 1U << 16U;     // ABI 9
constexpr Rights connect_tcp = 1U << 1U;            // ABI 4
constexpr Rights scope_sockets = 1U << 0U;          // ABI 6
constexpr Rights scope_signals = 1U << 1U;
constexpr int rule_for_path = 1;

struct RulesetAttributes {
  Rights files = 0;
  Rights network = 0;
  Rights scoped = 0;
};

struct [[gnu::packed]] PathRule {
  Rights allowed;
  std::int32_t fd;
};

// Without `reach_unix_socket` the sandbox has only its own sockets.
Rights rights_for(Access access) {
  if (access == Access::none) return may_list;
  if (access == Access::read) return may_execute | may_read_file | may_list;
  return (of_first_abi & ~make_device) | move_between_folders | may_truncate;
}

bool add_rule(const Fd& ruleset, int fd, Rights rights, Rights in_folder = ~Rights{0}) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return false;
  rights &= S_ISDIR(status.st_mode) ? in_folder
                                    : may_execute | may_write_file | may_read_file | may_truncate;
  const PathRule rule{rights, fd};
  return rights == 0 || syscall(SYS_landlock_add_rule, ruleset.get(), rule_for_path, &rule, 0) == 0;
}

// `echo >/dev/stderr` opens the file anew. Pipes and sockets need no rule, and take none.
void add_standard_streams(const Fd& ruleset, Rights handled) {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode)) continue;
    const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
    add_rule(ruleset, fd,
             handled & ((mode != O_WRONLY ? may_read_file : 0) |
                        (mode != O_RDONLY ? may_write_file | may_truncate : 0)));
  }
}

// Only a program can bind its socket, also beside a closed path. The supervisor judges the name.
void add_socket_folders(const Fd& ruleset, const Plan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (mount.kind != Mount::Kind::writable || mount.is_fence || !mount.is_folder) continue;
    if (const Fd folder{open(mount.path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)})
      add_rule(ruleset, folder.get(), make_socket);
  }
}

}  // namespace

int landlock_abi() {
  constexpr unsigned ask_for_version = 1;
  return std::max(
      0, static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0, ask_for_version)));
}

std::vector<Fd> pin_landlock_paths(const Plan& plan) {
  constexpr std::size_t most = 512;  // Half of the usual limit on descriptors.
  std::vector<Fd> pinned;
  for (const LandlockRule& rule : plan.landlock) {
    Fd file(open(rule.path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    // 9p reports its server's kind of filesystem, but has no disk behind it.
    if (struct stat about{}; file && fstat(file.get(), &about) == 0 && major(about.st_dev) == 0)
      pinned.push_back(std::move(file));
    if (pinned.size() == most) break;
  }
  return pinned;
}

Result<> apply_landlock(const Plan& plan) {
  const int abi = std::min(plan.enforcement.landlock_abi, landlock_abi());
  // Abstract sockets belong to a network, and only the full tier has one of its own.
  const Rights scopes =
      (plan.tier() == Tier::full ? 0 : scope_sockets) | (plan.shares_processes ? 0 : scope_signals);
  const RulesetAttributes handled{.files = of_first_abi | (abi >= 2 ? move_between_folders : 0) |
                                           (abi >= 3 ? may_truncate : 0) |
                                           (abi >= 9 ? reach_unix_socket : 0),
                                  .network = plan.has_lent_sockets() ? connect_tcp : 0,
                                  .scoped = abi >= 6 ? scopes : 0};
  const Fd ruleset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!ruleset) return fail_errno("cannot use Landlock");
  // A right in a private folder would reach each of the host's below it, so those get none either.
  const Rights when_supervised = rights_for(Access::read) | make_socket | reach_unix_socket;
  for (const auto& [path, access, reaches_sockets] : plan.landlock) {
    const Rights in_folder =
        plan.is_supervised && path != "/dev/pts" ? when_supervised : ~Rights{0};
    // What cannot be opened now stays closed.
    const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const Rights rights = rights_for(access) | (reaches_sockets ? reach_unix_socket : 0);
    if (file && !add_rule(ruleset, file.get(), rights & handled.files, in_folder)) {
      return fail_errno(format("Landlock cannot open {}", visible(path)));
    }
  }
  if (plan.is_supervised && plan.tier() == Tier::landlock) add_socket_folders(ruleset, plan);
  add_standard_streams(ruleset, handled.files);
  if (syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0)
    return fail_errno("cannot apply Landlock");
  return {};
}

}  // namespace toolgate::sandbox
