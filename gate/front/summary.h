// Tells the model what the gate allows, so that it need not find out by being refused.
#pragma once

#include <string>

#include "gate/toolbox/toolbox.h"

namespace toolgate::gate {

std::string summary_for_model(Toolbox& toolbox);

}  // namespace toolgate::gate
