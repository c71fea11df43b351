// Everything that follows from where, and by whom, the gate was started.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "gate/policy/project.h"
#include "gate/policy/user_folders.h"
#include "gate/store/store.h"
#include "ruleset/policy.h"

namespace toolgate {

// What every command takes. Empty means not given.
struct WorkspaceOptions {
  std::string policy;
  std::string project;
  std::string agent;
  std::optional<WrappedServer> wrapped;
};

struct Workspace {
  WorkspaceOptions options;
  UserFolders folders;
  Store store;
  Project project;
};

Result<Workspace> open_workspace(WorkspaceOptions options);

}  // namespace toolgate
