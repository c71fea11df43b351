// Finds the restricted files that a search names by a filter, such as grep's `--include`.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/filesystem.h"

namespace toolgate::inline ruleset {

// For one call, the nearest first. A search with no filter reads the rest unjudged too.
inline constexpr std::size_t max_filtered_entries = 50'000;

using IsRestricted = std::function<bool(const std::string& path, FileKind kind)>;

// `folder` is resolved. The filter matches at any depth unless it starts with "./", and in any
// case. Like `*.ts`, one that starts with a wildcard names no dotfile by its ending, and nothing in
// a restricted folder.
std::vector<std::string> files_named_by(std::string_view filter, const std::string& folder,
                                        const Filesystem& files, const IsRestricted& is_restricted,
                                        std::size_t& entries_left);

}  // namespace toolgate::inline ruleset
