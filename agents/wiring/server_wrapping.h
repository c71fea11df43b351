// Rewrites a server's entry so that its client starts it through `toolgate serve`.
#pragma once

#include <string>
#include <vector>

#include "agents/wiring/gate_scripts.h"
#include "agents/wiring/server_needs.h"
#include "agents/wiring/wiring_change.h"

namespace toolgate::agents {

// Whether this path, or this name on PATH, leads to a file.
bool is_program_there(const std::string& program);

struct Wrapping {
  ConfiguredServer wrapped;
  std::vector<SettingsEdit> edits;  // Their keys start within the entry.
};

// The error says why the server is better left as it is.
Result<Wrapping> wrap_server(const ConfiguredServer& server, const GateProgram& gate,
                             const ServerNeeds& needs, const std::vector<std::string>& flags);

// Those that were added to an entry after init wrapped it, and so do not reach its server.
struct LateVariables {
  std::string names;  // With commas between them.
  WiringChange fix;
};

// Nothing for an entry that was wrapped by hand, whose variables may be meant for the gate.
std::optional<LateVariables> late_variables(const ConfiguredServer& server,
                                            const state::Workspace& workspace);

// For an entry in which init named the program itself, where that may no longer be.
std::optional<WiringChange> by_way_of_launcher(const ConfiguredServer& server,
                                               const state::Workspace& workspace);

// An entry for `toolgate serve` alone, as JSON.
std::string gate_entry(Agent agent, const GateProgram& gate);

// Text about a server, without the values of its variables or anything else that looks secret.
std::string without_secrets(const ConfiguredServer& server, std::string_view text);

}  // namespace toolgate::agents
