// Adds to a replayed decision what `[flow]` and `[[limit]]` would, from the calls before it.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "cli/history/past_calls.h"

namespace toolgate::cli {

class PastMemory {
 public:
  // Takes the calls in order. The error says why this one cannot be replayed.
  Result<Decision> judge(const PastCall& call, const Policy& policy, Decision decision);

 private:
  Result<> judge_flow(const PastCall& call, const Policy& policy, Decision& decision) const;

  std::set<std::string> exposed_;  // The sessions that have read untrusted text.
  std::map<std::string, std::deque<std::chrono::milliseconds>> counted_;  // By limit.
};

}  // namespace toolgate::cli
