// An agent's own asks and denies, as layers that tighten the policy wherever the gate takes over
// from the agent: in the sandbox, in a rewritten command, and in the gate's own tools.
#pragma once

#include <string>
#include <vector>

#include "identity/agent.h"
#include "state/workspace/live_policy.h"

namespace toolgate::agents {

// A `WorkspaceOptions::carried`. There are none before init has run.
std::vector<state::PolicyLocation> carried_locations(const state::Workspace& workspace);

// A clause, if a file with rules cannot be carried over. Otherwise empty.
std::string why_rules_are_lost(const state::LivePolicy& policy);

// Each as "FILE:LINE: deny RULE".
struct CarriedRules {
  std::vector<std::string> held;
  std::vector<std::string> lost;  // With the reason.
};

CarriedRules carried_rules(Agent agent, const state::Workspace& workspace, bool will_be_hosted);

// The files of a folder whose names end so.
std::vector<std::string> files_in(const std::string& folder, std::string_view ending);

}  // namespace toolgate::agents
