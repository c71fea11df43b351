// A first policy for a project, from the kinds of file that are in it.
#pragma once

#include <string>

#include "ruleset/policy.h"

namespace toolgate::agents {

std::string starter_policy(const Places& places);

}  // namespace toolgate::agents
