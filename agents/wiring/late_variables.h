// Variables that were added to an entry after init wrapped it, and so do not reach its server.
#pragma once

#include <optional>

#include "agents/wiring/configured_servers.h"
#include "agents/wiring/wiring_change.h"

namespace toolgate {

struct LateVariables {
  std::string names;  // With commas between them.
  WiringChange fix;
};

// Nothing for an entry that was wrapped by hand, whose variables may be meant for the gate.
std::optional<LateVariables> late_variables(const ConfiguredServer& server,
                                            const Workspace& workspace);

}  // namespace toolgate
