// What a program needs to start, whatever the policy says: system folders, the toolchains on its
// PATH, its own files, and an environment.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/os/process.h"
#include "sandbox/access/path_rules.h"

namespace toolgate::sandbox {

// Paths exist and are resolved.
struct Essentials {
  std::vector<std::string> system;
  std::vector<std::string> system_secrets;   // Within those; only root could read them.
  std::vector<std::string> toolchains;       // Too large to search for denied files.
  std::vector<std::string> own_files;        // The program, its script, and their package.
  std::vector<std::string> devices;          // That it may use.
  std::string package;                       // Of the program or its script, wherever that is.
  std::map<std::string, std::string> links;  // The symlinks on the way to all these.

  // Records the symlinks that an absolute path passes, and resolves it. Empty if it is missing.
  std::string follow(const Filesystem& files, const std::string& path);
};

// A symlink that a sandbox could have made opens nothing new, unless it leads to a version manager.
// Of the further `programs`, only those count that are found by name on the PATH.
Essentials find_essentials(const Command& command, const std::set<std::string>& programs,
                           const PathRules& rules, const Filesystem& files);

// The absolute paths of what the command runs: its program and, after an interpreter, its script.
// A name that is not on the PATH is left out.
std::vector<std::string> files_run_by(const Command& command, const Filesystem& files);

// The variables of `outer` that are on the allow-list or match one of the globs in `extra`.
Environment allowed_environment(const Environment& outer, const std::vector<std::string>& extra);

}  // namespace toolgate::sandbox
