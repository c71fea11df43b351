// One caller of a gate: who it is, what it was granted, and its trail.
#pragma once

#include <set>

#include "gate/approval/approvals.h"
#include "gate/call/session_info.h"
#include "gate/gate.h"
#include "gate/record/audit_log.h"

namespace toolgate::gate {

// What a person approved for one call, and what its tool was at the time.
struct Approved {
  std::string server;
  std::string binding;
  std::vector<JudgedEffect> effects;
};

struct Session {
  explicit Session(Gate& shared, SessionTerms terms = {});

  Gate& gate;
  const SessionInfo info;
  KnownTools known_tools;
  Approvals approvals;
  AuditLog audit;

  std::set<const Approved*> running_approved;
  std::vector<const Call*> deciding;  // In the order in which they came.
  Condition decided;
};

// A new name for `SessionInfo::logs`.
std::string new_log_folder();

}  // namespace toolgate::gate
