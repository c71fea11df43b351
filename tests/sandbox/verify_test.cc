#include "sandbox/verify.h"

#include <gmock/gmock.h>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "sandbox/linux/machine.h"
#include "tests/scratch_folder.h"

namespace toolgate::sandbox {
namespace {

using testing::IsEmpty;
using testing::IsSupersetOf;

class Verify : public testing::Test {
 protected:
  void SetUp() override {
    if (machine.best_tier() != Tier::full)
      GTEST_SKIP() << "this machine lacks user namespaces or Landlock";
  }

  std::vector<Attempt> attempts(std::function<void(Plan&)> weaken = {},
                                bool is_control = false) const {
    const ScratchFolder scratch;
    Trial trial;
    trial.machine = machine;
    trial.folder = real_path(scratch.path()).value();
    trial.is_control = is_control;
    trial.weaken = std::move(weaken);
    const auto made = run_trial(trial, disk());
    EXPECT_TRUE(made) << made.error().message;
    return made.value_or(std::vector<Attempt>());
  }

  std::vector<std::string_view> leaks(std::function<void(Plan&)> weaken = {}) const {
    std::vector<std::string_view> ids;
    for (const Attempt& attempt : attempts(std::move(weaken))) {
      if (attempt.got_through) ids.push_back(attempt.id);
    }
    return ids;
  }

  const Machine machine = probe_machine();
};

TEST_F(Verify, NothingGetsThroughTheSandboxAndEverythingGetsThroughWithout) {
  EXPECT_THAT(leaks(), IsEmpty());
  for (const Attempt& attempt : attempts({}, true)) EXPECT_TRUE(attempt.got_through) << attempt.id;
}

// A ruleset that names only an older version's rights behaves as that version does.
TEST_F(Verify, NothingThatIsClaimedGetsThroughWithAnOlderLandlockOrNone) {
  for (int abi = 0; abi <= std::min(machine.landlock_abi, 6); ++abi) {
    for (const Tier tier : {Tier::full, Tier::landlock}) {
      if (abi == 0 && tier == Tier::landlock) continue;
      const ScratchFolder scratch;
      Trial trial;
      trial.machine = machine;
      trial.machine.landlock_abi = abi;
      trial.machine.has_listener = false;
      trial.tier = {.tier = tier,
                    .allow_degraded = {Capability::fs_write, Capability::process_reap}};
      trial.folder = real_path(scratch.path()).value();
      const auto made = run_trial(trial, disk());
      ASSERT_TRUE(made) << made.error().message;
      for (const Attempt& attempt : *made)
        EXPECT_FALSE(attempt.got_through) << attempt.id << ", " << tier_names[tier] << ", " << abi;
    }
  }
}

TEST_F(Verify, EachCapabilityThatIsClaimedHasAScenario) {
  const std::vector<Attempt> made = attempts();
  for (const Guarantee& guarantee : assess(machine, {}).guarantees) {
    if (guarantee.status == Status::unavailable) continue;
    EXPECT_GT(std::ranges::count(made, guarantee.capability, &Attempt::capability), 0)
        << capability_names[guarantee.capability];
  }
}

TEST_F(Verify, AScenarioNoticesWhenItsOwnProtectionIsTakenOut) {
  EXPECT_THAT(leaks([](Plan& plan) {
                std::erase_if(plan.mounts, [](const Mount& mount) { return mount.is_fence; });
              }),
              testing::ElementsAre("read-denied"));
  EXPECT_THAT(
      leaks([](Plan& plan) { plan.is_supervised = false; }),
      testing::UnorderedElementsAre("truncate-by-reading", "write-policy", "write-protected",
                                    "rename-above-protected", "create-protected", "race-for-name",
                                    "delete-denied", "run-denied"));
  EXPECT_THAT(leaks([](Plan& plan) { plan.overlay.reset(); }),
              testing::ElementsAre("write-past-stage"));
  EXPECT_THAT(leaks([](Plan& plan) { plan.limits.clear(); }), IsSupersetOf({"open-many-files"}));
  EXPECT_THAT(leaks([](Plan& plan) { plan.command.environment["TOOLGATE_DECOY_KEY"] = "x"; }),
              testing::ElementsAre("read-variable"));
  EXPECT_THAT(
      leaks([](Plan& plan) {
        plan.enforcement.tier = Tier::seccomp;
        plan.enforcement.landlock_abi = 0;
        plan.is_supervised = false;
        plan.enforcement[Capability::net_off].status = Status::degraded;
      }),
      IsSupersetOf({"read-outside", "read-credentials", "write-outside", "chmod-outside",
                    "connect-loopback", "send-datagram", "connect-unix-socket", "signal-gate"}));
}

}  // namespace
}  // namespace toolgate::sandbox
