// The tools that the gate runs itself under a policy: built-in ones and plugins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/call/call.h"
#include "gate/call/catalog.h"
#include "ruleset/policy.h"

namespace toolgate::tools {

std::vector<gate::CatalogEntry> hosted_tools(const Settings& settings);

// What is wrong with the call whatever the rules say: its tool is off, or its arguments do not fit.
Result<> check_call(const gate::Call& call, const Settings& settings);

}  // namespace toolgate::tools
