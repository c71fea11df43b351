// Starts a server as it was and as it would be wrapped, to see that it loses no tool. One that the
// project declares is only ever started in the sandbox.
#pragma once

#include <string>

#include "agents/wiring/configured_servers.h"
#include "ruleset/policy.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {

struct TrialOutcome {
  bool is_fit = false;
  std::string remark;  // It holds no secret.
  bool lacks_login = false;
};

// Tools that `policy` denies are no loss. Blocks.
TrialOutcome try_wrapping(const agents::ConfiguredServer& before,
                          const agents::ConfiguredServer& wrapped, const Policy& policy,
                          const state::Workspace& workspace);

// Whether the gate's own tools would get a sandbox. A dry run starts none to see.
Result<> try_host_mode(const state::LivePolicy& here, bool is_dry_run);

}  // namespace toolgate::cli
