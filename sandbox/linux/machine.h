// Finds out what this machine allows by trying it.
#pragma once

#include <string>

#include "sandbox/capabilities.h"

namespace toolgate::sandbox {

Machine probe_machine();

// Trying namespaces takes a third of a launch. This leaves that out, for a caller that saw it work
// under the same `circumstances`.
Machine machine_with_namespaces();
std::string circumstances();

// Whether AppArmor keeps user namespaces from programs that have no profile.
bool apparmor_restricts_namespaces();

}  // namespace toolgate::sandbox
