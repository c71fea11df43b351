// How commands show what a sandbox enforces.
#pragma once

#include <string>

#include "sandbox/plan.h"

namespace toolgate {

// {"fs.read": {"status": …, "reason": …}, …}
std::string capabilities_json(const Enforcement& enforcement);
void print_capabilities(const Enforcement& enforcement);

// "level standard, tier landlock, degraded: fs.write"
std::string headline(const Enforcement& enforcement);

std::string plan_json(const Plan& plan);
void print_plan(const Plan& plan);

}  // namespace toolgate
