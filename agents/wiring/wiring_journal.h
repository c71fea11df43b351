// Makes init's changes on disk and takes them back. Each is recorded before it is made, and each
// file is replaced in one step, so that stopping half-way loses nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agents/wiring/wiring_record.h"
#include "base/os/fd.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

// What an undo covers. A client's user-wide changes go with the last project that uses it.
struct UndoScope {
  std::map<std::string, std::set<std::string>> staying;  // As WiringRecord::clients.

  bool covers(const std::string& project, const std::string& client) const;
};

class WiringJournal {
 public:
  static Result<WiringRecord> look(const state::Workspace& workspace);

  // Waits for any other init of this user.
  static Result<WiringJournal> open(const state::Workspace& workspace);

  // The project's root, or the working folder outside any.
  static const std::string& folder_of(const state::Workspace& workspace);

  Result<> note_clients(const std::set<std::string>& clients);

  // They are all for one file.
  Result<> make(std::vector<WiringChange> changes);

  Result<> trust(const std::string& name, const std::string& text,
                 const std::optional<std::string>& earlier);

  // Returns the changes that stay, because they were edited since.
  Result<std::vector<WiringChange>> take_back(const std::string& path, const UndoScope& scope);

  // After the files: trust, folders and the clients themselves.
  Result<> finish_undo(const UndoScope& scope);

 private:
  WiringJournal(const state::Workspace& workspace, Fd lock, WiringRecord record)
      : workspace_(&workspace), lock_(std::move(lock)), record_(std::move(record)) {}

  Result<> save() const;

  const state::Workspace* workspace_;
  Fd lock_;
  WiringRecord record_;
};

}  // namespace toolgate::agents
