// The one way from a call to its tool. Destroying a task cancels the call, wherever it stands. The
// arguments must outlive the task, and the call's own become what was judged.
#pragma once

#include "gate/pipeline/tool.h"
#include "gate/session/session.h"

namespace toolgate::gate {

using Outcome = Refusable<rpc::Reply>;

Task<Outcome> run_call(Session& session, Call& call, const Tool& tool);

// The same way up to the record, for a call that its maker runs. Gives the asks that are left to
// it.
Task<Refusable<std::vector<JudgedEffect>>> hand_over(Session& session, Call& call);

}  // namespace toolgate::gate
