// Tells the model what the gate allows, so that it need not find out by being refused.
#pragma once

#include <string>

#include "gate/proxy/fleet.h"
#include "ruleset/policy.h"

namespace toolgate {

std::string summary_for_model(const Policy& policy, const Fleet& fleet);

}  // namespace toolgate
