// A first policy for a project: quiet inside the sandbox, and asking about what leaves it.
#pragma once

#include <string>

#include "ruleset/policy.h"

namespace toolgate::agents {

std::string starter_policy(const Places& places);

}  // namespace toolgate::agents
