// The one way from a call to its tool: decide, ask, before-hooks, record, run, after-hooks.
#pragma once

#include <functional>
#include <set>

#include "base/async/task.h"
#include "gate/approval/approvals.h"
#include "gate/audit/audit_log.h"
#include "gate/pipeline/call.h"
#include "gate/pipeline/permit.h"
#include "gate/pipeline/session_info.h"
#include "gate/policy/live_policy.h"
#include "mcp/reply.h"

namespace toolgate {

using Runner = std::function<Task<mcp::Reply>(const Permit&)>;
using Outcome = Refusable<mcp::Reply>;

// One for each session.
class Pipeline {
 public:
  Pipeline(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets);

  // Destroying the task cancels the call, wherever it stands.
  Task<Outcome> run(Call call, Runner runner);

  Approvals& approvals() { return approvals_; }

 private:
  struct Passage;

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
