// Paths as text, and where the kernel takes them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "base/os/filesystem.h"

namespace toolgate::inline ruleset {

// The names between the slashes, less empty ones and ".".
std::vector<std::string_view> path_names(std::string_view path);

bool climbs(std::string_view path);  // Whether one of its names is "..".

// Expands `~` and starts a relative path at `folder`. Keeps "..".
std::string absolute_path(std::string_view path, std::string_view folder, std::string_view home);

// Applies ".." to the text of an absolute path, and drops "." and spare slashes.
std::string normal_path(std::string_view path);

struct ResolvedPath {
  std::string path;
  FileKind kind = FileKind::folder;
  std::string link;               // Where the last name itself is, if it is a symlink.
  std::size_t missing_names = 0;  // How many names at the end do not exist yet.
  bool certain = true;            // False after a loop, or a folder that cannot be searched.
};

// Follows symlinks as the kernel would, and goes on by text where nothing exists yet. `path`
// continues from `start`, which must be a resolved folder.
ResolvedPath resolve_path(const Filesystem& files, std::string_view path,
                          std::string_view start = "/");

// For a path that does not exist: the same with its first missing name replaced by each entry
// that may be that name in another Unicode normal form. Errs towards too many.
std::vector<std::string> look_alike_paths(const Filesystem& files, const ResolvedPath& missing);

}  // namespace toolgate::inline ruleset
