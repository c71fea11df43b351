// The rules in a few lines, for a model.
#pragma once

#include <string>

#include "ruleset/policy.h"

namespace toolgate::gate {

// One line for each section.
std::string summary_of_rules(const Policy& policy);

}  // namespace toolgate::gate
