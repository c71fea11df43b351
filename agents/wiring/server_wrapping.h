// Rewrites a server's entry so that its client starts it through `toolgate serve`.
#pragma once

#include <string>
#include <vector>

#include "agents/wiring/configured_servers.h"
#include "agents/wiring/server_needs.h"
#include "agents/wiring/settings_edit.h"

namespace toolgate {

// Without these, a gate whose client clears the environment would miss its own folders, and those
// in which the agents keep their tokens.
std::vector<std::string> folder_variables();

// How a client is told to start the gate.
struct GateProgram {
  std::string path;
  std::string policy;  // Empty unless init was given --policy.

  // The name on PATH if that leads here, since it outlasts an upgrade.
  static GateProgram find(const Workspace& workspace);

  std::vector<std::string> words(std::vector<std::string> command) const;
};

// Whether this path, or this name on PATH, leads to a file.
bool is_program_there(const std::string& program);

struct Wrapping {
  ConfiguredServer wrapped;
  std::vector<SettingsEdit> edits;  // Their keys start within the entry.
};

// The error says why the server is better left as it is.
Result<Wrapping> wrap_server(const ConfiguredServer& server, const GateProgram& gate,
                             const ServerNeeds& needs, const std::vector<std::string>& flags);

// An entry for `toolgate serve` alone, as JSON.
std::string gate_entry(Agent agent, const GateProgram& gate);

// Text about a server, without the values of its variables or anything else that looks secret.
std::string without_secrets(const ConfiguredServer& server, std::string_view text);

}  // namespace toolgate
