// Keeps a known secret from going anywhere but to the server or the host that it is for.
#pragma once

#include <optional>
#include <string>

#include "base/secrets.h"
#include "gate/call/call.h"

namespace toolgate::gate {

// The refusal of a call that would take one to a server or a host.
std::optional<JudgedEffect> if_secret_strays(const Call& call, const Decision& decision,
                                             const Secrets& secrets);

}  // namespace toolgate::gate
