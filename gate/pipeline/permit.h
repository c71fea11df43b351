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

  // And not by a grant.
  bool was_approved_by_person() const { return was_approved_by_person_; }

 private:
  friend class Passage;
  Permit(const Call& call, const Policy& policy, const Decision& decision, bool by_person)
      : call_(call), policy_(policy), decision_(decision), was_approved_by_person_(by_person) {}

  const Call& call_;
  const Policy& policy_;
  const Decision& decision_;
  bool was_approved_by_person_;
};

}  // namespace toolgate::gate
