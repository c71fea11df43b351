// Proof that a call was allowed and recorded. Whatever runs a tool takes one, and reads the call
// from it, so nothing runs but what was judged.
#pragma once

#include "gate/call/call.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

class Permit {
 public:
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;

  const Call& call() const { return call_; }
  const Policy& policy() const { return policy_; }
  // Each of its effects was allowed or approved.
  const Decision& decision() const { return decision_; }

 private:
  friend class Passage;
  Permit(const Call& call, const Policy& policy, const Decision& decision)
      : call_(call), policy_(policy), decision_(decision) {}

  const Call& call_;
  const Policy& policy_;
  const Decision& decision_;
};

}  // namespace toolgate::gate
