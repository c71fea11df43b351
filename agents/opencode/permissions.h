// What init and doctor do with opencode's `permission` tables. It merges its files key by key, and
// the last key that matches a tool decides.
#pragma once

#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

Result<> deny_opencodes_tools(WiringChange& change);

// It has no such setting in a server's entry. No edit unless it asks about every tool.
void stop_opencode_asking(WiringChange& change, const std::vector<std::string>& servers,
                          const WiringRequest& request, const state::Workspace& workspace);

// Any file that it reads here may turn its own tools back on.
void report_opencode(ClientWiring& wiring, const state::Workspace& workspace);

}  // namespace toolgate::agents
