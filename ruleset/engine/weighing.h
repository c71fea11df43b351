// How the rulebook weighs the rules that match, for the files that make it up.
#pragma once

#include "ruleset/engine/rulebook.h"

namespace toolgate::inline ruleset {

// Of equally strict rules, the first is named.
template <typename Counts>
const Rule* Rulebook::strictest(std::span<const RuleId> matches, Counts counts) const {
  const Rule* found = nullptr;
  for (const RuleId id : matches) {
    const Rule& rule = pool_[id];
    if (counts(rule.list->trust) && (!found || rule.verdict() > found->verdict())) found = &rule;
  }
  return found;
}

template <typename Fallback>
Rulebook::Finding Rulebook::weigh(std::span<const RuleId> matches, Fallback fallback) const {
  const auto in_view = [&](View view) -> Finding {
    const Rule* rule = strictest(matches, [&](Trust trust) { return counts_in(view, trust); });
    return rule ? Finding{rule->verdict(), rule} : fallback(view);
  };
  const Finding trusted = in_view(View::trusted);
  if (!pool_.has_untrusted_text()) return trusted;
  const Finding current = in_view(View::current);
  // An ask that nobody wrote is weaker: it is left to an agent, and closes no path to a command.
  const bool is_unwritten_ask =
      trusted.verdict == Verdict::ask && !trusted.rule && !trusted.by_default.written;
  const bool is_as_strict = current.verdict == trusted.verdict;
  return current.verdict > trusted.verdict || (is_as_strict && is_unwritten_ask) ? current
                                                                                 : trusted;
}

template <typename Judge>
JudgedEffect Rulebook::tightened_in(std::string_view folder, JudgedEffect effect,
                                    Judge judge) const {
  const auto package = effect.verdict == Verdict::deny ? nullptr : packages_.around(folder);
  if (!package) return effect;
  if (!package->rules) {
    return built_in_effect(
        effect.kind, std::move(effect.target), Verdict::deny,
        format("its folder's policy cannot be read: {}", package->rules.error().message));
  }
  JudgedEffect there = judge(**package->rules);
  // Those rules include these, so their ask names all that asks.
  const bool asks_by_name = there.verdict == Verdict::ask && !there.rule.is_unspoken();
  return there.verdict > effect.verdict || asks_by_name ? there : effect;
}

}  // namespace toolgate::inline ruleset
