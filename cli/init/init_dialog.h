// What init and its undo show and ask.
#pragma once

#include <string>
#include <vector>

#include "agents/wiring/mcp_clients.h"
#include "agents/wiring/wiring_change.h"
#include "cli/init/init.h"

namespace toolgate::cli {

// Those that the options name, each once.
Result<agents::McpClients> named_clients(const InitOptions& options);

// From the project's root, or from home.
std::string short_path(const std::string& path, const state::Workspace& workspace);

// One list for each file, in the order in which the files first come.
std::vector<std::vector<agents::WiringChange>> changes_by_file(
    std::vector<agents::WiringChange> changes);

void print_changes(const std::vector<agents::WiringChange>& changes,
                   const state::Workspace& workspace);

// An error if there is neither --yes nor a terminal.
Result<bool> user_agrees(const InitOptions& options, const std::string& question);

Result<int> undo_init(const state::Workspace& workspace, const InitOptions& options);

}  // namespace toolgate::cli
