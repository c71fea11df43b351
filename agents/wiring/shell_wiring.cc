#include "agents/wiring/shell_wiring.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/wiring/wiring_journal.h"

namespace toolgate::agents {

std::vector<WiringChange> shell_changes(Agent agent, const WiringRequest& request,
                                        const state::Workspace& workspace) {
  const auto wire_shell = adapter_of(agent).wiring.wire_shell;
  return wire_shell == nullptr ? std::vector<WiringChange>() : wire_shell(request, workspace);
}

bool is_kept_in_step(Agent agent, const state::Workspace& workspace) {
  if (!adapter_of(agent).wiring.follows_policy) return false;
  const auto is_projection = [&](const WiringChange& change) {
    return change.project == workspace.project.root && change.client == agent_names[agent] &&
           change.summary == projection_summary;
  };
  return std::ranges::any_of(
      WiringJournal::look(workspace).value_or(WiringRecord()).files,
      [&](const auto& file) { return std::ranges::any_of(file.second.changes, is_projection); });
}

Result<Lag> keep_in_step(Agent agent, const state::Workspace& workspace) {
  if (!is_kept_in_step(agent, workspace)) return Lag::none;
  auto journal = WiringJournal::open(workspace);
  TOOLGATE_CHECK(journal);
  Lag lag = Lag::none;
  for (WiringChange& change : shell_changes(agent, {}, workspace)) {
    for (const SettingsEdit& edit : change.edits) {
      const bool is_path = std::ranges::count(edit.key, "filesystem") > 0;
      if (!is_path || edit.kind == SettingsEdit::Kind::set)
        lag = std::max(lag, is_path ? Lag::paths : Lag::choice);
    }
    TOOLGATE_CHECK(journal->make({std::move(change)}));
  }
  return lag;
}

}  // namespace toolgate::agents
