// The rules that are always in force: paths that are denied, and paths that are protected.
#pragma once

#include <vector>

#include "ruleset/engine/agent_facts.h"
#include "ruleset/policy.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::inline ruleset {

inline constexpr std::string_view policy_file_name = "toolgate.toml";

// The agents' own, and those of other programs.
std::vector<Relocation> relocations();

// Where a folder is that is usually at this path below home.
std::string place_of(std::string_view usual, const Places& places);

// Unlike the rules of a file, these only ever raise a verdict.
std::vector<RuleList> guard_lists(const PolicyInputs& inputs, const Filesystem& files);

// Many packages ship their authors' agent settings. Nothing runs those, and protecting them would
// keep a package from being installed or removed.
bool is_shipped_setting(const JudgedEffect& effect);
std::string packages_folder_of(const std::string& shipped);

// Turns the deny of a change to a policy file into an ask, if the new text would need trust anyway.
void ask_about_policy_text(JudgedEffect& effect, const Places& places);

// Likewise the deny of its deletion, for a file at the top of another work tree than the project.
void ask_about_other_policy(JudgedEffect& effect, const Places& places);

// Where the agents keep their skills, plans and memories, as spelled.
std::vector<std::string> skill_folders(const Places& places);

// Where the hooks of a layer run, and its relative paths start.
const std::string& folder_of(const Layer& layer, const Places& places);

}  // namespace toolgate::inline ruleset
