// Tells the model what the gate allows, so that it need not find out by being refused.
#pragma once

#include <string>

#include "gate/session/gate.h"

namespace toolgate {

std::string summary_for_model(Gate& gate);

}  // namespace toolgate
