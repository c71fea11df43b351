// Finds out what this machine allows by trying it.
#pragma once

#include "sandbox/capabilities.h"

namespace toolgate {

Machine probe_machine();

}  // namespace toolgate
