#include "sandbox/capabilities.h"

#include <algorithm>
#include <span>

#include "base/json.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

using enum Capability;
using enum Status;

struct Row {
  Capability capability;
  Status status;
  std::string_view reason;
};

// Each tier's table says where it differs from the tier above. `degraded` marks a loss that needs
// consent.
constexpr Row full_tier[] = {
    {fs_read, enforced, "only the plan's paths exist inside"},
    {fs_write, enforced,
     "only the plan's folders are writable, less the closed paths that are in them"},
    {secrets, partial,
     "denied files are masked; one that is created or saved by rename after a launch is masked "
     "some "
     "50 ms later, and for a server before its next call"},
    {net_off, enforced, "nothing is reached but the sandbox's own loopback, and the broker on it"},
    {net_allowlist, enforced,
     "the broker judges each host, and is the only way out; data can still leave through an "
     "allowed host"},
    {process_reap, enforced, "every process ends with its PID namespace, and sees none outside"},
    {env, enforced, "the environment is built from an allow-list"},
    {resources, enforced, "the limits are set for each process, and count all for `processes`"},
    {rollback, enforced, "with --stage, writes to the project go to an overlay"},
    {supervision, enforced,
     "each change to a file and each start of a program is judged as it happens"},
};

constexpr Row landlock_tier[] = {
    {fs_read, partial, "other files cannot be opened, but their names, sizes and times show"},
    {fs_write, degraded, "modes and times can be changed on any of your files"},
    {secrets, partial,
     "denied files cannot be opened; one that is created after a launch is closed to a server by a "
     "restart before its next call, and to a command not at all"},
    {net_off, enforced, "no IP socket can be made, not even for loopback"},
    {net_allowlist, unavailable,
     "with no network namespace, a broker needs the supervisor and Linux 6.7"},
    {process_reap, degraded,
     "with no PID namespace, other processes show, and descendants outlive a killed keeper"},
    {resources, partial,
     "the process limit counts all of your processes, so it is only approximate"},
    {rollback, unavailable, "an overlay needs a mount namespace"},
    {supervision, partial,
     "acts are judged as they happen, but a program that is made beside a closed path can be run "
     "only by a later command"},
};

constexpr Row lent_sockets[] = {
    {net_off, partial,
     "TCP reaches only the session's own servers and the broker; a port that it listens on is open "
     "to this machine's users"},
    {net_allowlist, enforced,
     "the supervisor leads each connection to the broker, which judges each host; data can still "
     "leave through an allowed host"},
};

constexpr Row seccomp_tier[] = {
    {fs_read, degraded, "every file of yours can be read"},
    {fs_write, degraded, "every file of yours can be written, the policy and the gate's state too"},
    {secrets, degraded, "nothing is hidden"},
    {env, partial,
     "the environment is built from an allow-list, but other processes' shows in /proc"},
};

void apply(std::span<const Row> rows, Enforcement& enforcement) {
  for (const Row& row : rows)
    enforcement[row.capability] = {row.capability, row.status, std::string(row.reason)};
}

// The first version lets no file move between folders, so mounts alone serve better.
int usable_landlock(const Machine& machine, Tier tier) {
  if (tier < Tier::landlock || (tier == Tier::full && machine.landlock_abi == 1)) return 0;
  return machine.landlock_abi;
}

void note_older_landlock(const Machine& machine, Enforcement& found) {
  if (found.tier == Tier::full && found.landlock_abi == 0) {
    found[fs_write].status = partial;
    found[fs_write].reason +=
        "; with no Landlock, a file that a program is given as its input can be written too";
  }
  if (found.tier == Tier::landlock && machine.landlock_abi == 1)
    found[fs_write].reason += "; on this kernel no file can be renamed into another folder";
  if (found.tier == Tier::seccomp || (found.tier == Tier::landlock && !machine.scopes_signals()))
    found[process_reap].reason += "; your other processes can be sent signals, and so be killed";
}

std::string_view why_unsupervised(const Machine& machine, Tier tier) {
  if (!machine.has_listener)
    return "there is no seccomp listener to be had, since the kernel is older than 5.19 or the "
           "runtime has its own";
  if (usable_landlock(machine, tier) == 0) return "it needs Landlock";
  // The owner of a user namespace may read all in it, unless Yama forbids even that.
  if (machine.ptrace_scope > (tier == Tier::full ? 2 : 1))
    return "kernel.yama.ptrace_scope keeps the gate from reading a program's calls";
  return "";
}

// With every loss marked `degraded`.
Enforcement of_tier(const Machine& machine, const TierRequest& request) {
  Enforcement found{.level = request.level,
                    .tier = std::min(request.tier.value_or(Tier::full), machine.best_tier())};
  if (found.tier == Tier::landlock && machine.landlock_abi == 0) found.tier = Tier::seccomp;
  found.landlock_abi = usable_landlock(machine, found.tier);
  apply(full_tier, found);
  if (found.tier <= Tier::landlock) apply(landlock_tier, found);
  if (found.tier <= Tier::seccomp) apply(seccomp_tier, found);

  if (const std::string_view why = why_unsupervised(machine, found.tier); !why.empty()) {
    found[supervision] = {supervision, unavailable,
                          format("{}; so a command is judged by its line alone, and a protected "
                                 "file that it makes is only reported",
                                 why)};
    if (found.tier == Tier::landlock)
      found[fs_write].reason += "; a folder that holds a closed path takes no new files";
  }
  if (found.tier == Tier::landlock && found.is_supervised() && machine.holds_connections())
    apply(lent_sockets, found);
  if (machine.is_root)
    found[resources] = {resources, partial, "root is not held by a process limit"};
  if (found.tier == Tier::full && !machine.scopes_unix_sockets()) {
    found[net_off].status = partial;
    found[net_off].reason += ", but this kernel lets a Unix socket in an open folder be reached";
  }
  if (found.tier == Tier::seccomp ||
      (found.tier == Tier::landlock && !machine.scopes_unix_sockets())) {
    found[fs_write].reason += "; your Unix sockets can be reached";
    found[net_off].status = partial;
    found[net_off].reason += ", but your Unix sockets can be reached";
  }
  note_older_landlock(machine, found);
  if (found.tier != Tier::full && request.allow_degraded.contains(net_off)) {
    found[net_off] = {net_off, degraded, "the host's whole network is open"};
    found[net_allowlist] = {net_allowlist, unavailable, "net.off was given up"};
  }
  if (found.tier == Tier::unavailable) {
    for (Guarantee& each : found.guarantees)
      each = {each.capability, unavailable, "this kernel has no seccomp"};
  }
  return found;
}

std::string why_not_full(const Machine& machine) {
  if (machine.best_tier() == Tier::full) return "--tier asks for less than this machine has";
  return format("this machine has no usable user namespaces ({}){}", machine.no_namespaces,
                machine.landlock_abi == 0 ? " and no Landlock" : "");
}

}  // namespace

Tier Machine::best_tier() const {
  if (!has_seccomp) return Tier::unavailable;
  if (no_namespaces.empty()) return Tier::full;
  return landlock_abi == 0 ? Tier::seccomp : Tier::landlock;
}

std::vector<std::string> Enforcement::degraded() const {
  std::vector<std::string> names;
  for (const Guarantee& guarantee : guarantees) {
    if (guarantee.status == Status::degraded)
      names.emplace_back(capability_names[guarantee.capability]);
  }
  return names;
}

Enforcement assess(const Machine& machine, const TierRequest& request) {
  Enforcement found = of_tier(machine, request);
  for (Guarantee& guarantee : found.guarantees) {
    if (guarantee.status == degraded && !request.allow_degraded.contains(guarantee.capability)) {
      guarantee.status = unavailable;
    }
  }
  return found;
}

std::vector<Guarantee> losses_of(const Machine& machine, const TierRequest& request) {
  std::vector<Guarantee> losses;
  std::ranges::copy_if(of_tier(machine, request).guarantees, std::back_inserter(losses),
                       [](const Guarantee& each) { return each.status == degraded; });
  return losses;
}

Result<Enforcement> choose_enforcement(const Machine& machine, const TierRequest& request) {
  Enforcement found = of_tier(machine, request);
  const std::string_view tier = tier_names[found.tier];
  if (found.tier == Tier::unavailable) {
    return fail(
        "no sandbox can be made without seccomp; a server can do without, with sandbox = false");
  }
  if (request.tier == Tier::landlock && machine.landlock_abi == 0)
    return fail("--tier landlock cannot be had: this kernel has no Landlock");
  if (request.tier > found.tier) {
    return fail("--tier can only go down from {}: {}", tier, why_not_full(machine));
  }
  if (found.tier == Tier::full) return found;
  if (request.level == Level::lockdown) {
    return fail("the level lockdown needs the full tier, and {}; choose the level standard",
                why_not_full(machine));
  }

  const bool needs_compat = found.tier == Tier::seccomp && request.level != Level::compat;
  const std::vector<std::string> lost = found.degraded();
  if (!needs_compat && lost == assess(machine, request).degraded()) return found;
  std::string losses;
  for (const Guarantee& each : losses_of(machine, request))
    losses += format("\n  {}: {}", capability_names[each.capability], each.reason);
  return fail(
      "{}, which leaves the {} tier. It loses:{}\nTo accept that, add {}--allow-degraded {}\n"
      "or put in a trusted policy: {}sandbox.allow_degraded = {}",
      why_not_full(machine), tier, losses, needs_compat ? "--level compat " : "", join(lost, ","),
      needs_compat ? R"(level = "compat" and )" : "", json_string_array(lost));
}

}  // namespace toolgate::sandbox
