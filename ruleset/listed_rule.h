// The policy in force, laid out flat for what compiles, explains or lints it.
#pragma once

#include <string>

#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

struct ListedRule {
  EffectKind kind = EffectKind::tool;
  Verdict verdict = Verdict::deny;
  std::string pattern;    // As written, less the `!`. Empty for a default.
  std::string read_from;  // As in Pattern.
  std::string when;       // The conditions of a [[rule]], in words.
  RuleRef origin;
  std::string server;  // If it holds for only one.
  bool negated = false;
  bool trusted = true;

  // For a path pattern: the folder or file where all its matches lie, as spelled and as resolved.
  // Both are empty if it can match nothing.
  std::string spelled_start;
  std::string start;
  bool is_floating = false;
  bool has_wildcard = false;  // Also if it floats.

  bool is_default() const { return pattern.empty(); }
  bool holds_for(std::string_view name) const { return server.empty() || server == name; }

  // Whether it can allow, or except something from a deny or an ask.
  bool loosens() const { return trusted && (verdict == Verdict::allow) != negated; }
};

}  // namespace toolgate::inline ruleset
