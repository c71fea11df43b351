// The rules that are always in force: paths that are denied, and paths that are protected.
#pragma once

#include <vector>

#include "ruleset/policy.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate {

// A variable that moves what is usually at `usual` below home to `below` in its value.
struct Relocation {
  std::string_view variable;
  std::string_view usual;
  std::string_view below;
};

inline constexpr Relocation relocations[] = {
    {"CLAUDE_CONFIG_DIR", ".claude"},
    {"CODEX_HOME", ".codex"},
    {"GEMINI_CLI_HOME", ".gemini", ".gemini"},
    {"OPENCODE_CONFIG_DIR", ".config/opencode"},
    {"OPENCODE_CONFIG", ".config/opencode"},
    {"XDG_CONFIG_HOME", ".config"},
    {"XDG_DATA_HOME", ".local/share"},
    {"CARGO_HOME", ".cargo"},
    {"DOCKER_CONFIG", ".docker"},
    {"GH_CONFIG_DIR", ".config/gh"},
    {"GIT_CONFIG_GLOBAL", ".gitconfig"},
    {"GNUPGHOME", ".gnupg"},
    {"PASSWORD_STORE_DIR", ".password-store"},
};

// Where a folder is that is usually at this path below home.
std::string place_of(std::string_view usual, const Places& places);

// Unlike the rules of a file, these only ever raise a verdict.
std::vector<RuleList> guard_lists(const PolicyInputs& inputs, const Filesystem& files);

// Where the hooks of a layer run, and its relative paths start.
const std::string& folder_of(const Layer& layer, const Places& places);

}  // namespace toolgate
