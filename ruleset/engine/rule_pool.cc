#include "ruleset/engine/rule_pool.h"

#include <algorithm>

#include "ruleset/engine/guards.h"

namespace toolgate::inline ruleset {

bool counts_in(View view, Trust trust) {
  return trust == Trust::trusted ||
         trust == (view == View::trusted ? Trust::superseded : Trust::untrusted);
}

std::vector<SourceFile> source_files(const PolicyInputs& inputs) {
  std::vector<SourceFile> sources;
  for (const Layer& layer : inputs.layers) {
    if (layer.trusted) {
      const Trust trust = layer.untrusted ? Trust::superseded : Trust::trusted;
      sources.push_back({layer.trusted.get(), &layer, trust});
    }
    if (layer.untrusted) sources.push_back({layer.untrusted.get(), &layer, Trust::untrusted});
  }
  return sources;
}

bool Rule::holds_for(EffectKind kind, std::string_view server) const {
  const RuleList& written = *list->written;
  return std::ranges::count(written.kinds, kind) > 0 &&
         (written.scope.server.empty() || written.scope.server == server);
}

RuleRef Rule::origin() const {
  if (list->trust == Trust::built_in) return built_in_rule;
  return {RuleRef::Kind::written, std::string(list->file), pattern->line};
}

RulePool::RulePool(const PolicyInputs& inputs, const Filesystem& files)
    : guards_(guard_lists(inputs, files)) {
  for (const RuleList& guard : guards_) {
    lists_.push_back({&guard, "", inputs.places.project, Trust::built_in});
  }
  for (const auto& [file, layer, trust] : source_files(inputs)) {
    has_untrusted_text_ = has_untrusted_text_ || trust == Trust::untrusted;
    for (const RuleList& list : file->lists) {
      if (!list.scope.takes_in(inputs.agent, inputs.person)) continue;
      lists_.push_back({&list, file->name, layer->anchor, trust});
    }
  }
  for (const PooledList& list : lists_) {
    for (const Pattern& pattern : list.written->patterns) rules_.push_back({&list, &pattern});
  }
}

void RulePool::apply_negations(std::vector<RuleId>& matches) const {
  std::ranges::sort(matches);
  matches.erase(std::ranges::unique(matches).begin(), matches.end());
  std::vector<const PooledList*> lifted;
  for (const RuleId id : matches) {
    if (rules_[id].pattern->negated) lifted.push_back(rules_[id].list);
  }
  std::erase_if(matches,
                [&](RuleId id) { return std::ranges::binary_search(lifted, rules_[id].list); });
}

}  // namespace toolgate::inline ruleset
