// The part of init's plan that wraps servers, and gives the policies the rules that those need.
#pragma once

#include "agents/wiring/wiring_plan.h"

namespace toolgate::agents {

WiringPlan plan_servers(const WiringRequest& request,
                        const std::vector<state::PolicySource>& sources,
                        const state::Workspace& workspace);

}  // namespace toolgate::agents
