// What init would change. Making the plan changes nothing and starts no server.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agents/wiring/agent_wiring.h"
#include "state/workspace/policy_source.h"

namespace toolgate::agents {

struct PlannedServer {
  ConfiguredServer before;
  ConfiguredServer wrapped;
  WiringChange change;
};

struct WiringPlan {
  std::vector<WiringChange> policies;  // One with content is the starter.
  std::vector<PlannedServer> servers;
  std::vector<WiringChange> agents;  // Hooks, the gate's own entry, and host mode.
  bool has_builtins = false;         // Without them, host mode would leave an agent no tools.
  std::vector<std::string> notes;
  std::vector<std::string> problems;  // Files that had to be left alone.
  std::set<std::string> unwired;      // The clients that lack their hook for that.
};

WiringPlan plan_wiring(const WiringRequest& request,
                       const std::vector<state::PolicySource>& sources,
                       const state::Workspace& workspace);

// Makes `agents` anew, for the plan's servers and the files as they are now.
void plan_agents(const WiringRequest& request, const std::vector<state::PolicySource>& sources,
                 const state::Workspace& workspace, WiringPlan& plan);

}  // namespace toolgate::agents
