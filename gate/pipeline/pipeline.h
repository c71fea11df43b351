// The one way from a call to its tool. Destroying a task cancels the call, wherever it stands. The
// arguments must outlive the task, and the call's own become what was judged.
#pragma once

#include "gate/pipeline/tool.h"
#include "gate/session/session.h"

namespace toolgate::gate {

using Outcome = Refusable<rpc::Reply>;

Task<Outcome> run_call(Session& session, Call& call, const Tool& tool);

struct HandedOver {
  Decision decision;
  std::vector<JudgedEffect> left;  // The asks that are left to the call's maker.
};

// The same way up to the record, for a call that its maker runs.
Task<Refusable<HandedOver>> hand_over(Session& session, Call& call);

// And the rest of it, once its maker has the result.
Task<Refusable<std::string>> take_back(Gate& gate, const SessionInfo& session, const Call& call,
                                       std::string result);

}  // namespace toolgate::gate
