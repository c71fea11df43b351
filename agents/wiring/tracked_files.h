// Which files git tracks.
#pragma once

#include <string>
#include <vector>

#include "agents/wiring/wiring_change.h"
#include "state/workspace/project.h"

namespace toolgate::agents {

// Whether a write to `path` would change a tracked file of any repository, also through a link. In
// one that git cannot read, each file is taken to be tracked.
bool git_tracks(const std::string& path);

// The tracked files below `folder` that match git's `pathspec`, as paths from there.
std::vector<std::string> tracked_files(const std::string& folder, const std::string& pathspec);

// Has git ignore these paths of the project, for this clone alone. Nothing if it does already.
std::optional<WiringChange> exclude_from_git(const std::vector<std::string>& paths,
                                             const state::Project& project);

// How to have init change a file for this client, as in "run `toolgate init codex`".
std::string init_advice(std::string_view client, const std::string& path, bool is_user_wide);

}  // namespace toolgate::agents
