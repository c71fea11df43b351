// Proof that a call was allowed and recorded. Whatever runs a tool takes one, and reads the call
// from it, so nothing runs but what was judged.
#pragma once

#include "gate/pipeline/call.h"

namespace toolgate {

class Permit {
 public:
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;

  const Call& call() const { return call_; }

 private:
  friend class Pipeline;
  explicit Permit(const Call& call) : call_(call) {}

  const Call& call_;
};

}  // namespace toolgate
