// The one way from a call to its tool: decide, ask, before-hooks, record, run, after-hooks.
#pragma once

#include <functional>
#include <set>

#include "base/async/task.h"
#include "gate/approval/approvals.h"
#include "gate/call/call.h"
#include "gate/call/session_info.h"
#include "gate/pipeline/permit.h"
#include "gate/policy/live_policy.h"
#include "gate/record/audit_log.h"
#include "rpc/reply.h"

namespace toolgate {

using Runner = std::function<Task<mcp::Reply>(const Permit&)>;
using Outcome = Refusable<mcp::Reply>;

// A call that its maker may now run.
struct Handover {
  std::string arguments;
  std::vector<JudgedEffect> open_asks;  // Those that were left to the maker.
};

// One for each session.
class Pipeline {
 public:
  // Pipelines with the same `shared_session`, in any process, are one session.
  Pipeline(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets,
           const std::string& shared_session = "");

  // Destroying the task cancels the call, wherever it stands. Both arguments must outlive it, and
  // the call's arguments become what was judged.
  Task<Outcome> run(Call& call, const Runner& runner);
  // The same way up to the record, for a call that its maker runs.
  Task<Refusable<Handover>> hand_over(Call& call);

  Approvals& approvals() { return approvals_; }
  const SessionInfo& session() const { return session_; }

 private:
  struct Passage;

  // Decide, ask, before-hooks, record.
  Task<Refusable<>> admit(Passage& passage, AuditEntry& record, CallOutcome outcome);
  Task<Refusable<>> decide_and_ask(Passage& passage);
  Task<Refusable<>> ask(Passage& passage);
  Task<Refusable<>> ask_to_accept(const Call& call, ToolChange change);
  Task<Refusable<>> run_before_hooks(Passage& passage);
  Task<Outcome> run_after_hooks(const Passage& passage, mcp::Reply reply);

  bool is_answered(Passage& passage);
  bool is_approved(const Passage& passage, const JudgedEffect& effect) const;

  LivePolicy& policy_;
  ToolDirectory& tools_;
  const Secrets& secrets_;
  SessionInfo session_;
  Approvals approvals_;
  AuditLog audit_;
  std::set<const Passage*> running_approved_;
};

}  // namespace toolgate
