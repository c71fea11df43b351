// The rules that are always in force: paths that are denied, and paths that are protected.
#pragma once

#include <vector>

#include "ruleset/policy.h"
#include "ruleset/policy_file.h"

namespace toolgate {

// Unlike the rules of a file, these only ever raise a verdict.
std::vector<RuleList> guard_lists(const PolicyInputs& inputs, const Filesystem& files);

// Where the hooks of a layer run, and its relative paths start.
const std::string& folder_of(const Layer& layer, const Places& places);

}  // namespace toolgate
