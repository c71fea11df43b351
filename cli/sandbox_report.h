// How commands show what a sandbox enforces.
#pragma once

#include <string>

#include "sandbox/plan.h"

namespace toolgate::cli {

inline constexpr std::string_view inexact_heading =
    "Where the sandbox gives more or less than the rules say";

// {"fs.read": {"status": …, "reason": …}, …}
std::string capabilities_json(const sandbox::Enforcement& enforcement);
void print_capabilities(const sandbox::Enforcement& enforcement);

// "level standard, tier landlock, degraded: fs.write"
std::string headline(const sandbox::Enforcement& enforcement);

std::string plan_json(const sandbox::Plan& plan);
void print_plan(const sandbox::Plan& plan);

}  // namespace toolgate::cli
