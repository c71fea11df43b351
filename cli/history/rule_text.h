// Suggested rules as TOML: on their own, or merged into a policy with its comments kept.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/decision.h"

namespace toolgate::cli {

// One `allow` or `ask` list, or `exec.env`. It has an agent, a server or a user, or none.
struct RulePlace {
  std::string agent;
  std::string server;
  EffectKind kind = EffectKind::tool;
  Verdict list = Verdict::allow;
  bool is_env = false;
  std::string user;

  std::vector<std::string> keys() const;
  auto operator<=>(const RulePlace&) const = default;
};

struct SuggestedRule {
  RulePlace place;
  std::string pattern;  // For an `ask` list, it starts with `!`.
  std::int64_t prompts = 0;
  std::int64_t calls = 0;  // Also those that an earlier answer covered.
};

// `rules` are in order of place. With empty `text`, the result is the rules alone. What is added is
// safe to show in a terminal.
Result<std::string> with_rules(const std::string& name, std::string text,
                               const std::vector<SuggestedRule>& rules);

}  // namespace toolgate::cli
