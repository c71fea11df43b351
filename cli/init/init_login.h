// What init does about a remote server that wants a login.
#pragma once

#include "cli/init/init.h"
#include "cli/init/init_trial.h"

namespace toolgate::cli {

// Offers the login. The server is fit unless that cannot work. `lacks_login` is false if it was
// made.
TrialOutcome offer_login(const agents::ConfiguredServer& wrapped, const InitOptions& options,
                         const state::Workspace& workspace);

}  // namespace toolgate::cli
