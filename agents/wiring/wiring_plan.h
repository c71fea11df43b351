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
  std::optional<WiringChange> starter;
  std::optional<std::string> earlier_starter;  // That it replaces.
  std::vector<WiringChange> policies;          // The user's own.
  std::vector<WiringChange> helpers;           // The launcher, and what git is to ignore.
  std::vector<PlannedServer> servers;
  std::vector<WiringChange> agents;  // Hooks, shells, the gate's own entry, and host mode.
  bool has_builtins = false;         // Without them, host mode would leave an agent no tools.
  std::vector<std::string> carried;  // The agents' own rules that the gate will hold.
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
