// What a policy says about a session's past: `[flow]` and `[[limit]]`.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/named.h"
#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

// In order of strictness.
enum class FlowCheck : std::uint8_t { off, targets, all };
inline constexpr Names<FlowCheck, 3> flow_check_names{"off", "targets", "all"};

struct FlowSettings {
  FlowCheck check = FlowCheck::off;
  RuleRef rule;
};

struct FlowRole {
  bool is_untrusted = false;  // An outsider can write its result.
  bool is_outward = false;    // It sends or changes something.
};

inline constexpr std::int64_t most_limited_calls = 1'000'000;

struct CallLimit {
  std::string tools;  // Its patterns, as text.
  std::uint32_t calls = 1;
  std::optional<std::chrono::milliseconds> per;  // With none, for each session.
  Verdict verdict = Verdict::deny;
  RuleRef rule;

  // Those with the same key count the same calls.
  std::string key() const;
  std::string what_is_reached() const;
  // For a call past it. `wait` is how long until the next may run.
  JudgedEffect passed_by(const std::string& identity, std::chrono::milliseconds wait) const;
};

// How the cause of each such ask starts. No tool pattern does.
inline constexpr std::string_view flow_cause = "(flow) ";

// How the reason starts of one that is about no target.
inline constexpr std::string_view flow_reason_for_all = "it reaches out after";

// The ask for an outward call after untrusted text. `what` is its target, or else its identity.
JudgedEffect flow_ask(const FlowSettings& flow, std::string what, std::string reason);

}  // namespace toolgate::inline ruleset
