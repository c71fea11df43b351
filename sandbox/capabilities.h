// What a machine can enforce, and the choice of a tier that never quietly gives less than asked.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/result.h"
#include "ruleset/policy.h"
#include "ruleset/sandbox_settings.h"

namespace toolgate::sandbox {

// Weakest first.
enum class Tier : std::uint8_t { unavailable, seccomp, landlock, full };
inline constexpr Names<Tier, 4> tier_names{"unavailable", "seccomp", "landlock", "full"};

struct Machine {
  std::string no_namespaces;  // Why the namespaces cannot be set up; empty if they can.
  int landlock_abi = 0;
  bool has_seccomp = false;
  bool is_root = false;
  bool has_listener = false;  // For seccomp's notifications.
  int ptrace_scope = 0;       // Yama's, which says whose memory a parent may read.

  Tier best_tier() const;
  bool holds_truncation() const { return landlock_abi >= 3; }
  bool holds_connections() const { return landlock_abi >= 4; }
  bool scopes_signals() const { return landlock_abi >= 6; }
  bool scopes_unix_sockets() const { return landlock_abi >= 9; }
};

enum class Status : std::uint8_t { enforced, partial, degraded, unavailable };
inline constexpr Names<Status, 4> status_names{"enforced", "partial", "degraded", "unavailable"};

struct Guarantee {
  Capability capability = Capability::fs_read;
  Status status = Status::unavailable;
  std::string reason;
};

struct Enforcement {
  Level level = Level::standard;
  Tier tier = Tier::unavailable;
  int landlock_abi = 0;  // Of the rules that it applies. 0 if it applies none.
  std::array<Guarantee, capability_names.words.size()> guarantees;

  Guarantee& operator[](Capability capability) {
    return guarantees.at(std::to_underlying(capability));
  }
  const Guarantee& operator[](Capability capability) const {
    return guarantees.at(std::to_underlying(capability));
  }

  bool is_supervised() const {
    return (*this)[Capability::supervision].status != Status::unavailable;
  }
  bool has_broker() const {
    return level != Level::lockdown &&
           (*this)[Capability::net_allowlist].status != Status::unavailable;
  }
  Hold hold() const {
    return {tier >= Tier::landlock, is_supervised(), tier == Tier::full, has_broker()};
  }

  // The names of those that were given up by consent.
  std::vector<std::string> degraded() const;
};

struct TierRequest {
  Level level = Level::standard;
  std::optional<Tier> tier;  // By default the machine's best.
  std::set<Capability> allow_degraded;
};

// What the tier would give, whether or not the level accepts it.
Enforcement assess(const Machine& machine, const TierRequest& request);

// What it takes consent to lose there.
std::vector<Guarantee> losses_of(const Machine& machine, const TierRequest& request);

// The same as `assess`, or a refusal that says what is lost and the one line that accepts it.
Result<Enforcement> choose_enforcement(const Machine& machine, const TierRequest& request);

}  // namespace toolgate::sandbox
