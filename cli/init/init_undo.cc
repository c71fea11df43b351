// toolgate init --undo: takes back what init did for this project.
#include <algorithm>

#include "agents/adapter.h"
#include "agents/wiring/wiring_journal.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/init/init_dialog.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

// With no folder, of all. A project that has been moved or deleted can no longer ask for its own.
agents::UndoScope scope_of_undo(const agents::WiringRecord& record, const std::string& folder,
                                const agents::McpClients& named) {
  agents::UndoScope scope{record.clients};
  for (const auto& [project, clients] : record.clients) {
    if (!folder.empty() && project != folder) continue;
    for (const agents::McpClient* client : named)
      scope.staying[project].erase(std::string(client->name));
    if (named.empty() || scope.staying[project].empty()) scope.staying.erase(project);
  }
  std::erase_if(scope.staying, [](const auto& use) { return !is_folder(use.first); });
  return scope;
}

void print_other_projects(const agents::UndoScope& scope, const state::Workspace& workspace) {
  std::vector<std::string> lines;
  for (const auto& [folder, clients] : scope.staying) {
    if (folder != agents::WiringJournal::folder_of(workspace) && !clients.empty())
      lines.push_back(format("{} ({})", folder, join(clients, ", ")));
  }
  print_section("Your own settings stay wired for these projects, unless you add --all:", lines);
}

void print_what_goes(const agents::WiringRecord& record,
                     const std::vector<agents::WiringChange>& changes,
                     const state::Workspace& workspace) {
  for (const std::vector<agents::WiringChange>& going : changes_by_file(changes)) {
    const std::string& path = going.front().file;
    const agents::WiredFile& file = record.files.at(path);
    print(visible(short_path(path, workspace)));
    if (going.size() == file.changes.size() &&
        file.digest == sha256({text_or_empty(path, agents::max_agent_settings_bytes)})) {
      print(file.was_missing ? "  remove it, since init made it"
                             : "  put it back as it was before init");
      continue;
    }
    const std::vector<std::string> summaries = mapped(going, &agents::WiringChange::summary);
    for (const std::string& summary : std::set(summaries.begin(), summaries.end()))
      print("  undo: " + visible(summary.substr(0, summary.find('\n'))));
    print("  keep all else in it");
  }
}

// Returns whether there is any.
bool print_lost_files(const std::vector<agents::WiringChange>& changes,
                      const state::Workspace& workspace) {
  std::set<std::string> lost;
  for (const agents::WiringChange& change : changes) {
    if (!path_exists(change.file)) lost.insert(short_path(change.file, workspace));
  }
  print_section("Not found. If these were moved, they stay wired unless you move them back first:",
                {lost.begin(), lost.end()});
  return !lost.empty();
}

std::set<std::string> warnings_on_undo(const std::vector<agents::WiringChange>& changes) {
  std::set<std::string> warnings;
  for (const agents::WiringChange& change : changes) {
    const auto agent = agent_names.find(change.client);
    const auto warning = agent ? agents::adapter_of(*agent).wiring.warning_on_undo : nullptr;
    if (warning) warnings.insert(warning(change));
  }
  warnings.erase("");
  return warnings;
}

bool take_back_file(agents::WiringJournal& journal,
                    const std::vector<agents::WiringChange>& changes,
                    const agents::UndoScope& scope, const state::Workspace& workspace) {
  const std::string& path = changes.front().file;
  const std::set<std::string> warnings = warnings_on_undo(changes);
  const auto edited = journal.take_back(path, scope);
  if (!edited) {
    warn(edited.error().message + "\nThat file is left alone. Mend it, and undo again.");
    return false;
  }
  for (const agents::WiringChange& change : *edited) {
    warn(format("{}: this was edited since, and the edit stays: {}", short_path(path, workspace),
                change.summary));
  }
  for (const std::string& warning : warnings) warn(warning);
  return true;
}

}  // namespace

Result<int> undo_init(const state::Workspace& workspace, const InitOptions& options) {
  const auto named = named_clients(options);
  TOOLGATE_CHECK(named);
  const auto record = agents::WiringJournal::look(workspace);
  TOOLGATE_CHECK(record);
  const std::string& folder = agents::WiringJournal::folder_of(workspace);
  const agents::UndoScope scope = scope_of_undo(*record, options.all ? "" : folder, *named);
  std::vector<agents::WiringChange> changes;
  for (const auto& [path, file] : record->files) {
    for (const agents::WiringChange& change : file.changes) {
      if (scope.covers(change.project, change.client)) changes.push_back(change);
    }
  }
  if (changes.empty() && scope.staying == record->clients) {
    print("There is nothing to take back here.");
    print_other_projects(scope, workspace);
    return 0;
  }

  print_what_goes(*record, changes, workspace);
  for (const agents::GivenTrust& given : record->trust) {
    if (scope.covers(given.root, ""))
      print(visible("Stop trusting " + short_path(join_path(given.root, given.name), workspace)));
  }
  print_other_projects(scope, workspace);
  const bool has_lost_files = print_lost_files(changes, workspace);
  if (options.dry_run) return 0;
  const auto agrees = user_agrees(options, "Take these back?");
  TOOLGATE_CHECK(agrees);
  if (!*agrees) return 1;

  auto journal = agents::WiringJournal::open(workspace);
  TOOLGATE_CHECK(journal);
  if (agents::WiringJournal::look(workspace).value_or(*record).clients != record->clients)
    return fail("init has run elsewhere meanwhile; undo again");
  auto files = changes_by_file(std::move(changes));
  // An agent that is still wired needs its policy, so those go last.
  std::ranges::stable_partition(files,
                                [](const auto& file) { return !file.front().client.empty(); });
  bool is_done = true;
  for (const std::vector<agents::WiringChange>& file : files) {
    if (is_done || !file.front().client.empty())
      is_done = take_back_file(*journal, file, scope, workspace) && is_done;
  }
  if (!is_done) return 1;
  TOOLGATE_CHECK(journal->finish_undo(scope));
  if (!workspace.store.damage().empty()) warn(workspace.store.damage());
  print(format(
      "\nDone{}. Restart any agent that is running.",
      has_lost_files ? ", but for the files that were not found, which may stay wired" : ""));
  return 0;
}

}  // namespace toolgate::cli
