#include "sandbox/capabilities.h"

#include <gmock/gmock.h>

namespace toolgate::sandbox {
namespace {

using testing::HasSubstr;

std::vector<Machine> all_machines() {
  std::vector<Machine> machines;
  for (const char* problem : {"", "refused"}) {
    for (const int abi : {0, 1, 6, 11}) {
      for (const bool has_seccomp : {false, true}) machines.push_back({problem, abi, has_seccomp});
    }
  }
  return machines;
}

std::vector<TierRequest> all_requests() {
  using enum Capability;
  constexpr std::array losable{fs_read, fs_write, secrets, process_reap, net_off};
  std::vector<TierRequest> requests;
  for (unsigned chosen = 0; chosen < 1U << losable.size(); ++chosen) {
    std::set<Capability> consent;
    for (unsigned i = 0; i < losable.size(); ++i) {
      if (((chosen >> i) & 1U) != 0) consent.insert(losable.at(i));
    }
    for (const Level level : {Level::compat, Level::standard, Level::lockdown}) {
      requests.push_back({level, std::nullopt, consent});
      for (const Tier tier : {Tier::unavailable, Tier::seccomp, Tier::landlock, Tier::full})
        requests.push_back({level, tier, consent});
    }
  }
  return requests;
}

void expect_consent_for(const Enforcement& chosen, const TierRequest& request) {
  EXPECT_NE(request.level, Level::lockdown);
  EXPECT_TRUE(chosen.tier == Tier::landlock || request.level == Level::compat);
  EXPECT_FALSE(chosen.degraded().empty());
  for (const Guarantee& each : chosen.guarantees) {
    EXPECT_TRUE(each.status != Status::degraded ||
                request.allow_degraded.contains(each.capability));
  }
}

TEST(Tiers, NoWeakerOneIsTakenWithoutConsentAndNoneThatTheMachineLacks) {
  std::set<Tier> taken;
  for (const Machine& machine : all_machines()) {
    for (const TierRequest& request : all_requests()) {
      const auto chosen = choose_enforcement(machine, request);
      if (!chosen) continue;
      taken.insert(chosen->tier);
      ASSERT_LE(chosen->tier, machine.best_tier());
      ASSERT_EQ(chosen->tier, request.tier.value_or(machine.best_tier()));
      if (chosen->tier != Tier::full) expect_consent_for(*chosen, request);
    }
  }
  EXPECT_THAT(taken, testing::ElementsAre(Tier::seccomp, Tier::landlock, Tier::full));
}

TEST(Tiers, ARefusalNamesTheCauseTheLossesAndTheLineThatAcceptsThem) {
  const Machine container{"refused", 11, true};
  EXPECT_THAT(choose_enforcement(container, {}).error().message,
              testing::AllOf(HasSubstr("user namespaces (refused)"), HasSubstr("process.reap: "),
                             HasSubstr("--allow-degraded fs.write,process.reap\n")));
  EXPECT_TRUE(choose_enforcement(
      container, {.allow_degraded = {Capability::fs_write, Capability::process_reap}}));
}

}  // namespace
}  // namespace toolgate::sandbox
