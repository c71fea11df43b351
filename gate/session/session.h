// One caller of a gate: who it is, what it was granted, and its trail.
#pragma once

#include <set>

#include "gate/approval/approvals.h"
#include "gate/call/session_info.h"
#include "gate/flow/memory.h"
#include "gate/gate.h"
#include "gate/record/audit_log.h"
#include "gate/record/steps.h"

namespace toolgate::gate {

// What a person approved for one call, and what its tool was at the time.
struct Approved {
  std::string server;
  std::string binding;
  std::vector<JudgedEffect> effects;
};

// A call of an agent in the session's sandbox that was approved, and that the agent carries out.
struct Announced {
  std::vector<JudgedEffect> effects;
  std::chrono::steady_clock::time_point until;
};

struct Session {
  explicit Session(Gate& shared, SessionTerms terms = {});

  Standpoint standpoint_of(const Call& call) const;
  void announce(const std::vector<JudgedEffect>& effects);

  Gate& gate;
  const SessionInfo info;
  KnownTools known_tools;
  // What holds its commands. Finding that out may take a probe of the machine.
  std::function<Hold()> hold = [] { return Hold(); };
  // A further line for the refusal of a call that nobody answered, or nothing.
  std::function<std::string(const Call&, const Decision&)> other_way_to_ask =
      [](const Call&, const Decision&) { return ""; };
  Approvals approvals;
  AuditLog audit;
  Steps steps{gate, info};
  Memory memory{gate, info.terms.memory};

  std::set<const Approved*> running_approved;
  std::vector<Announced> announced;
  std::vector<const Call*> deciding;  // In the order in which they came.
  Condition decided;
  std::vector<const Call*> beginning;  // Likewise, those that wait for their step to begin.
  Condition begun;
};

// A new name for `SessionInfo::logs`.
std::string new_log_folder();

}  // namespace toolgate::gate
