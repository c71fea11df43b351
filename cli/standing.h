// Whether a project is protected, in plain words. `toolgate` alone and `doctor` lead with this.
#pragma once

#include "agents/wiring/agent_wiring.h"
#include "gate/confine/planner.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {

struct Standing {
  std::string verdict;
  std::vector<std::string> reasons;  // Each with its next step.
  bool is_protected = false;
};

enum class Detail : std::uint8_t { is_elsewhere, follows };

Standing standing_of(const state::LivePolicy& policy, gate::Planner& planner,
                     const std::vector<agents::ClientWiring>& clients, Detail detail);

void print_standing(const Standing& standing);

// toolgate, with no command.
Result<int> status_command();

}  // namespace toolgate::cli
