// Tells the session's own /tmp from the host's, whose place it takes in a sandbox.
#pragma once

#include <functional>
#include <string>

#include "base/os/filesystem.h"
#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

// Whether a path is new to the host's /tmp, and so stands for one in the session's own. `allows`
// says whether the policy opens the host's file of that name.
bool is_session_temporary(const std::string& path, const Filesystem& files,
                          const std::function<bool(EffectKind, const std::string&)>& allows);

}  // namespace toolgate::inline ruleset
