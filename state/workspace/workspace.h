// Everything that follows from where, and by whom, the gate was started.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "ruleset/policy.h"
#include "sandbox/capabilities.h"
#include "state/store/store.h"
#include "state/workspace/project.h"
#include "state/workspace/user_folders.h"

namespace toolgate::state {

struct SandboxOptions {
  std::optional<Level> level;
  std::optional<sandbox::Tier> tier;
  std::set<Capability> allow_degraded;
  bool shadow_verify = false;

  bool operator==(const SandboxOptions&) const = default;
};

struct Workspace;
struct PolicyLocation;

// What every command takes. Empty means not given.
struct WorkspaceOptions {
  std::string policy;
  std::string project;
  std::string agent;
  std::optional<WrappedServer> wrapped;
  SandboxOptions sandbox;
  std::string folder;  // In place of the working folder.
  // Finds the files with the agent's own rules.
  std::vector<PolicyLocation> (*carried)(const Workspace& workspace) = nullptr;
  Person person;
};

struct Workspace {
  WorkspaceOptions options;
  UserFolders folders;
  Store store;
  Project project;

  // With no policy files yet.
  Places places() const;
};

// What to do about a store that cannot be read. Whatever decides a call has to stop, since a
// trusted copy may hold a deny.
enum class IfDamaged : std::uint8_t { stop, go_on };

Result<Workspace> open_workspace(WorkspaceOptions options, IfDamaged if_damaged = IfDamaged::stop);

}  // namespace toolgate::state
