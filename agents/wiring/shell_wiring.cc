#include "agents/wiring/shell_wiring.h"

#include "agents/adapter.h"
#include "agents/wiring/wiring_journal.h"

namespace toolgate::agents {

std::vector<WiringChange> shell_changes(Agent agent, const WiringRequest& request,
                                        const state::Workspace& workspace) {
  const auto wire_shell = adapter_of(agent).wiring.wire_shell;
  return wire_shell == nullptr ? std::vector<WiringChange>() : wire_shell(request, workspace);
}

Result<> keep_in_step(Agent agent, const state::Workspace& workspace) {
  if (!adapter_of(agent).wiring.follows_policy) return {};
  const auto record = WiringJournal::look(workspace);
  TOOLGATE_CHECK(record);
  const auto wired = record->clients.find(workspace.project.root);
  if (wired == record->clients.end() || !wired->second.contains(std::string(agent_names[agent])))
    return {};
  for (WiringChange& change : shell_changes(agent, {}, workspace)) {
    // What init has not begun, as for an earlier version's wiring, it has to show first.
    const auto file = record->files.find(change.file);
    if (file == record->files.end() ||
        std::ranges::count(file->second.changes, change.summary, &WiringChange::summary) == 0)
      continue;
    auto journal = WiringJournal::open(workspace);
    TOOLGATE_CHECK(journal);
    TOOLGATE_CHECK(journal->make({std::move(change)}));
  }
  return {};
}

}  // namespace toolgate::agents
