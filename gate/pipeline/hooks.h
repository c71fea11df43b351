// Runs the user's own programs before and after a call. They can refuse or rewrite, never allow.
#pragma once

#include <optional>
#include <string>

#include "base/async/task.h"
#include "gate/call/call.h"
#include "gate/call/session_info.h"
#include "rpc/reply.h"
#include "ruleset/settings.h"

namespace toolgate::gate {

// With no `result` it is a before-hook, and yields new arguments if it rewrote them; otherwise
// likewise a new result. A hook that fails, hangs or prints anything else refuses the call.
Task<Refusable<std::optional<std::string>>> run_hook(const HookSettings& hook, const Call& call,
                                                     const SessionInfo& session, Json result = {});

// Changes the reply as the hook says.
Task<Refusable<>> run_after_hook(const HookSettings& hook, const Call& call,
                                 const SessionInfo& session, rpc::Reply& reply);

}  // namespace toolgate::gate
