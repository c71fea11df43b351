// The first steps that several commands share.
#pragma once

#include <memory>
#include <optional>

#include "base/async/event_loop.h"
#include "base/json.h"
#include "cli/commands.h"
#include "gate/confine/planner.h"
#include "state/postgres/team_store.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {

// With its agent's own rules. Also prints its notices, such as that the project is untrusted.
Result<std::unique_ptr<state::LivePolicy>> load_policy(state::WorkspaceOptions options);

// For a command that needs no policy. It still says if the project's is untrusted.
Result<state::Workspace> load_workspace(const state::WorkspaceOptions& options);

struct ChosenStores {
  std::unique_ptr<state::TeamStore> team;  // Null with no --store.
  state::Stores stores;
};
enum class NeedsKey : std::uint8_t { no, yes };

// `workspace` must outlive them.
Result<ChosenStores> choose_stores(const CommonOptions& common, const state::Workspace& workspace,
                                   NeedsKey needs_key = NeedsKey::no);
Result<state::GateKey> gate_key(const CommonOptions& common, const state::Workspace& workspace);

// The names of the servers with `sandbox = false`.
std::vector<std::string> unconfined_servers(const Policy& policy);

// The plan of a server or, with none, of a command, leaving out what its own program needs.
Result<sandbox::Plan> plan_to_show(gate::Planner& planner, const Policy& policy,
                                   const ServerSettings* server);

// What would hold the commands of such a call on this machine. An agent's own tools have nothing.
Hold hold_for(const Identity& identity, gate::Planner& planner, const Policy& policy);

// Where the released version moved protected files that commands had made. Empty if it moved none.
std::string set_aside_notice(const state::Workspace& workspace);

Result<Json> parse_arguments(const std::string& text);

// Runs the task to its end, or until the process is told to stop. Then it is cancelled, and the
// result is the exit status for that signal. `wind_down` follows either way, and a further signal
// cuts it short.
int run_until_signal(Task<int> task, Task<> wind_down);

}  // namespace toolgate::cli
