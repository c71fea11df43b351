// The network in three parts that are never merged: what the policy wants, what is in effect, and
// whether the runtime around the gate locks it.
#pragma once

#include <optional>
#include <string>

#include "ruleset/policy.h"
#include "sandbox/capabilities.h"

namespace toolgate::gate {

struct RuntimeLock {
  std::string source;  // "outer-sandbox" or "tier".
  std::string reason;
};

struct NetworkState {
  // For a host that no rule names. Nothing is wanted where the policy does not speak of the
  // network.
  std::optional<Verdict> wanted;
  Verdict effective = Verdict::deny;
  std::optional<RuntimeLock> lock;
  bool is_editable = false;  // Whether a rule or an approval could change what is in effect.

  std::string json() const;
  std::string text() const;

  // Why no host can be reached, or nothing if the rules decide.
  std::optional<std::string> refusal() const;
};

// From local facts alone.
std::optional<RuntimeLock> outer_lock();

// For `server`, or with none for a command.
NetworkState network_state(const Policy& policy, const sandbox::Enforcement& enforcement,
                           const std::string& server = "");

}  // namespace toolgate::gate
