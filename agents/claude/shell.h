// Claude Code's shell.
#pragma once

#include "agents/shell/dialect.h"
#include "agents/wiring/agent_wiring.h"

namespace toolgate::agents {

ShellDialect claude_shell();

// The user's first, and the strongest last.
std::vector<std::string> claude_settings_paths(const state::Workspace& workspace);

std::vector<WiringChange> wire_claudes_shell(const WiringRequest& request,
                                             const state::Workspace& workspace);
void report_claudes_shell(ClientWiring& wiring, const state::Workspace& workspace);

}  // namespace toolgate::agents
