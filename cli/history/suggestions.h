// The rules that would have saved the approved prompts, proved by deciding the calls again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/history/past_calls.h"
#include "cli/history/rule_text.h"
#include "state/workspace/policy_source.h"

namespace toolgate::cli {

// Why an approved call gets no rule.
struct Remainder {
  EffectKind kind = EffectKind::tool;
  std::string target;
  std::string reason;

  auto operator<=>(const Remainder&) const = default;
};

struct Suggestions {
  std::vector<SuggestedRule> rules;              // In order of place.
  std::map<Remainder, std::int64_t> remainders;  // With the number of calls.
  std::int64_t prompts = 0;                      // That all the rules together save.
  std::string merged;                            // The policy's text with them.
};

// `text` is that of the file at `location`, and counts as trusted. With an agent in the
// workspace's options, only its approvals count, but the denials of all.
Result<Suggestions> suggest_rules(const state::Workspace& workspace,
                                  const state::PolicyLocation& location, const std::string& text,
                                  const std::vector<PastCall>& calls);

}  // namespace toolgate::cli
