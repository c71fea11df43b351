#include "cli/history/suggestions.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/os/files.h"
#include "cli/history/replayer.h"
#include "cli/history/rule_choice.h"
#include "cli/progress.h"
#include "ruleset/syntax/policy_edit.h"

namespace toolgate::cli {
namespace {

constexpr int max_suggestion_rounds = 16;

// A call that is not allowed today, with the effects that hold it up.
struct HeldCall {
  const PastCall* call = nullptr;
  std::vector<JudgedEffect> effects;
  std::optional<Remainder> remainder;
};

using ListedPattern = std::pair<RulePlace, std::string>;
using PatternsOfCalls = std::vector<std::set<ListedPattern>>;

std::vector<JudgedEffect> holding_effects(Decision decision) {
  std::erase_if(decision.effects,
                [](const JudgedEffect& effect) { return effect.verdict == Verdict::allow; });
  return std::move(decision.effects);
}

Remainder remainder_of(const JudgedEffect& effect, std::string reason) {
  return {effect.kind, effect.target, std::move(reason)};
}

class Suggester {
 public:
  Suggester(const state::Workspace& workspace, const state::PolicyLocation& location,
            const std::string& text)
      : workspace_(workspace),
        location_(location),
        text_(text),
        document_(parse_document(text).value_or(Value())),
        choice_(workspace.project.root, workspace.folders.home) {}

  Result<Suggestions> run(const std::vector<PastCall>& calls) {
    TOOLGATE_CHECK(sort_out(calls));
    // Each round that fails rules out a pattern, or gives up on a call.
    for (int round = 0; round < max_suggestion_rounds; ++round) {
      const auto patterns = choose_patterns();
      TOOLGATE_CHECK(patterns);
      auto suggestions = tally(*patterns);
      TOOLGATE_CHECK(suggestions);
      const auto proved = prove(*suggestions);
      TOOLGATE_CHECK(proved);
      if (*proved) return suggestions;
    }
    return fail("no rules were found that keep every denied call from being allowed");
  }

 private:
  Result<StandIn> stand_in(const std::string& text) const {
    auto file = parse_policy(location_.name, text);
    TOOLGATE_CHECK(file);
    return StandIn{location_.path, std::move(*file)};
  }

  Result<> sort_out(const std::vector<PastCall>& calls) {
    auto file = stand_in(text_);
    TOOLGATE_CHECK(file);
    Replayer today(workspace_, std::move(*file));
    const std::string& agent = workspace_.options.agent;
    for (const PastCall& call : calls) {
      const bool counts = call.was_approved() && (agent.empty() || call.agent == agent);
      if (!counts && !call.was_denied()) continue;
      auto now = today.decide(call);
      if (now && now->verdict == Verdict::allow) continue;
      HeldCall held{&call, holding_effects(now.value_or(call.decision))};
      if (!now) {
        held.remainder = {EffectKind::tool, call.identity.text(),
                          "it cannot be replayed: " + now.error().message};
      }
      (counts ? approved_ : denied_).push_back(std::move(held));
    }
    for (HeldCall& held : approved_) {
      if (!held.remainder) held.remainder = lasting_effect(held);
      for (const JudgedEffect& effect : held.effects) choice_.note_approved(*held.call, effect);
    }
    for (const HeldCall& held : denied_) {
      if (held.remainder) {
        choice_.note_each_denied(*held.call, held.effects);  // No replay will prove it held up.
      } else {
        choice_.note_denied(*held.call, held.effects);
      }
    }
    return {};
  }

  static std::optional<Remainder> lasting_effect(const HeldCall& held) {
    for (const JudgedEffect& effect : held.effects) {
      if (effect.verdict == Verdict::deny)
        return remainder_of(effect,
                            format("it is denied now ({}: {})", effect.rule.text(), effect.reason));
      if (held.call->is_for_contents(effect))
        return remainder_of(effect, "a rule for it would let all that is in the folder be deleted");
      if (effect.rememberable) continue;
      // A rule with `remember = false` marks every effect, and the tool comes first.
      const bool is_unclear = effect.kind == EffectKind::exec && effect.rule.is_unspoken();
      return remainder_of(effect,
                          "it asks every time: " +
                              (is_unclear ? "its words do not say what runs"
                                          : format("{} ({})", effect.reason, effect.rule.text())));
    }
    return std::nullopt;
  }

  // The file's `ask` lists that hold for the call and have a pattern that asked.
  const std::vector<RulePlace>& asking_lists(const PastCall& call, const JudgedEffect& effect) {
    const RulePlace scope{call.agent,   call.server(), effect.kind,
                          Verdict::ask, false,         call.person.name};
    const auto [known, is_new] = asking_lists_.try_emplace({scope, effect.cause});
    if (!is_new) return known->second;
    const auto asked = [&](const Value& value) { return effect.is_caused_by(value.text); };
    for (const RulePlace& place :
         std::set<RulePlace>{{"", "", effect.kind, Verdict::ask},
                             {scope.agent, "", effect.kind, Verdict::ask},
                             {"", scope.server, effect.kind, Verdict::ask},
                             {"", "", effect.kind, Verdict::ask, false, scope.user}}) {
      if (place.user != scope.user) continue;  // An exception there would hold for others too.
      const Value* list = value_at(document_, place.keys());
      if (list && (asked(*list) || std::ranges::any_of(list->children, asked)))
        known->second.push_back(place);
    }
    return known->second;
  }

  // Gives up on the call if there is no pattern.
  void add_pattern(HeldCall& held, const RulePlace& place, const JudgedEffect& effect,
                   std::set<ListedPattern>& patterns) const {
    if (held.remainder) return;
    if (const auto pattern = choice_.pattern_for(place, effect)) {
      patterns.emplace(place, (place.list == Verdict::ask ? "!" : "") + *pattern);
    } else {
      held.remainder = remainder_of(effect, pattern.error().message);
    }
  }

  Remainder asked_elsewhere(const JudgedEffect& effect) const {
    const auto pattern = choice_.pattern_for({.kind = effect.kind, .list = Verdict::ask}, effect);
    if (!pattern) return remainder_of(effect, pattern.error().message);
    return remainder_of(effect,
                        format("the rule at {} asks, which no allow beats; add {} to its patterns",
                               effect.rule.text(), json_quote("!" + *pattern)));
  }

  // Exceptions come first: what they lift may need no `allow`.
  Result<PatternsOfCalls> choose_patterns() {
    PatternsOfCalls patterns(approved_.size());
    for (std::size_t i = 0; i < approved_.size(); ++i) {
      HeldCall& held = approved_[i];
      for (const JudgedEffect& effect : held.effects) {
        if (held.remainder || effect.cause.empty()) continue;
        const std::vector<RulePlace>& lists = asking_lists(*held.call, effect);
        if (lists.empty()) held.remainder = asked_elsewhere(effect);
        for (const RulePlace& list : lists) add_pattern(held, list, effect, patterns[i]);
      }
    }
    const auto exceptions = tally(patterns);
    TOOLGATE_CHECK(exceptions);
    auto file = stand_in(exceptions->merged);
    TOOLGATE_CHECK(file);
    Replayer lifted(workspace_, std::move(*file));
    for (std::size_t i = 0; i < approved_.size(); ++i) {
      HeldCall& held = approved_[i];
      if (held.remainder) continue;
      std::set<std::pair<EffectKind, std::string>> allowed;
      if (const auto now = patterns[i].empty() ? Decision() : lifted.decide(*held.call)) {
        for (const JudgedEffect& effect : now->effects) allowed.emplace(effect.kind, effect.target);
        for (const JudgedEffect& effect : holding_effects(*now))
          allowed.erase({effect.kind, effect.target});
      }
      for (const JudgedEffect& effect : held.effects) {
        if (!allowed.contains({effect.kind, effect.target}))
          add_pattern(held, place_for(*held.call, effect), effect, patterns[i]);
      }
    }
    return patterns;
  }

  Result<Suggestions> tally(const PatternsOfCalls& patterns) const {
    Suggestions suggestions;
    std::map<ListedPattern, SuggestedRule> rules;
    for (std::size_t i = 0; i < approved_.size(); ++i) {
      const HeldCall& held = approved_[i];
      if (held.remainder) {
        ++suggestions.remainders[*held.remainder];
        continue;
      }
      const int prompts = held.call->answer == PastAnswer::approved ? 1 : 0;
      suggestions.prompts += prompts;
      for (const ListedPattern& listed : patterns[i]) {
        SuggestedRule& rule = rules[listed];
        ++rule.calls;
        rule.prompts += prompts;
      }
    }
    for (const auto& [listed, rule] : rules)
      suggestions.rules.push_back({listed.first, listed.second, rule.prompts, rule.calls});
    auto merged = with_rules(location_.name, text_, suggestions.rules);
    TOOLGATE_CHECK(merged);
    suggestions.merged = std::move(*merged);
    return suggestions;
  }

  // Whether the merged text allows each call that it is meant to, and none that was denied.
  Result<bool> prove(const Suggestions& suggestions) {
    auto file = stand_in(suggestions.merged);
    TOOLGATE_CHECK(file);
    Replayer after(workspace_, std::move(*file));
    bool holds = true;
    for (HeldCall& held : approved_) {
      if (held.remainder) continue;
      const auto now = after.decide(*held.call);
      if (now && now->verdict == Verdict::allow) continue;
      holds = false;
      const JudgedEffect& effect = now ? now->deciding() : held.effects.front();
      held.remainder = effect.verdict == Verdict::ask && !effect.cause.empty()
                           ? asked_elsewhere(effect)
                           : remainder_of(effect, "no pattern stands for just that");
    }
    std::set<std::string> reasons;
    for (const HeldCall& held : denied_) {
      const auto now = after.decide(*held.call);
      if (!now || now->verdict != Verdict::allow) continue;
      holds = false;
      for (const JudgedEffect& effect : now->effects) reasons.insert(effect.reason);
      choice_.note_each_denied(*held.call, held.effects);
    }
    // Two spellings of a command can meet in one pattern, which only the decision shows.
    for (const auto& [place, pattern, prompts, calls] : suggestions.rules) {
      if (place.kind == EffectKind::exec &&
          reasons.contains(format(R"(matches exec.allow "{}")", pattern)))
        choice_.rule_out(place.kind, pattern);
    }
    return holds;
  }

  const state::Workspace& workspace_;
  const state::PolicyLocation& location_;
  const std::string& text_;
  Value document_;
  RuleChoice choice_;
  std::vector<HeldCall> approved_;
  std::vector<HeldCall> denied_;
  std::map<std::pair<RulePlace, std::string>, std::vector<RulePlace>> asking_lists_;
};

}  // namespace

Result<Suggestions> suggest_rules(const state::Workspace& workspace,
                                  const state::PolicyLocation& location, const std::string& text,
                                  const std::vector<PastCall>& calls) {
  const Progress progress("trying rules on the recorded calls");
  return Suggester(workspace, location, text).run(calls);
}

}  // namespace toolgate::cli
