// Judges a new text of a repository's configuration by the settings that it changes.
#pragma once

#include <optional>
#include <string>

#include "ruleset/policy.h"

namespace toolgate::sandbox {

// Whether none of them can have git run a program. `before` is the file's present text, or nothing
// if the sandbox made it or is making it.
bool is_harmless_git_config(const std::string& path, const std::optional<std::string>& before,
                            const std::string& text, const Places& places);

}  // namespace toolgate::sandbox
