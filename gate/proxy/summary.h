// Tells the model what the gate allows, so that it need not find out by being refused.
#pragma once

#include <string>

#include "gate/proxy/gate.h"

namespace toolgate {

std::string summary_for_model(Gate& gate);

}  // namespace toolgate
