// Adds the broker's authority to those that a sandbox's programs trust.
#pragma once

#include "sandbox/compile.h"

namespace toolgate::gate {

// The file that git would go by outside, if its settings named none.
std::string gits_own_authorities();

// The text of the file, which may be missing, and then that authority.
Result<std::string> with_session_authority(const std::string& file);

// Each file that `environment` names is copied, and so are the system's own.
Result<sandbox::TrustStores> trust_stores_for(const Environment& environment, const Places& places);

}  // namespace toolgate::gate
