#include "sandbox/access/rule_index.h"

#include <algorithm>

#include "base/digest.h"

namespace toolgate::sandbox {
namespace {

// The digest is plain text until all are added.
void add_to_index(const ListedRule& rule, RuleIndex& index) {
  index.all.emplace_back(rule);
  if (rule.loosens() || rule.verdict == Verdict::ask) index.opening.emplace_back(rule);
  if (!rule.loosens() && !rule.is_floating && !rule.start.empty()) {
    index.closures.emplace_back(rule.start, &rule);
    if (rule.spelled_start != rule.start) index.closures.emplace_back(rule.spelled_start, &rule);
  }
  if (rule.kind == EffectKind::read && rule.is_floating && (!rule.loosens() || rule.negated))
    index.has_floating_read_rule = true;

  std::string& text = index.digest;
  text.append({static_cast<char>(rule.kind), static_cast<char>(rule.verdict),
               rule.negated ? '!' : ' ', rule.trusted ? '+' : '-'});
  text.append(rule.origin.text()).push_back('\0');
  for (const std::string* field : {&rule.pattern, &rule.server, &rule.start})
    text.append(*field).push_back('\0');
}

}  // namespace

std::span<const RuleIndex::Closure> RuleIndex::closures_at(std::string_view path) const {
  return std::ranges::equal_range(closures, path, {}, &Closure::first);
}

std::span<const RuleIndex::Closure> RuleIndex::closures_below(const std::string& folder) const {
  const std::string start = (folder == "/" ? "" : folder) + '/';
  const std::string end = start.substr(0, start.size() - 1) + char{'/' + 1};
  return {std::ranges::upper_bound(closures, std::string_view(start), {}, &Closure::first),
          std::ranges::lower_bound(closures, std::string_view(end), {}, &Closure::first)};
}

RuleIndexes index_path_rules(const Policy& policy) {
  RuleIndexes indexes;
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind == EffectKind::read || rule.kind == EffectKind::write)
      add_to_index(rule, indexes[rule.server]);
  }
  for (auto& [server, index] : indexes) {
    std::ranges::sort(index.closures);
    index.digest = sha256({index.digest});
  }
  return indexes;
}

}  // namespace toolgate::sandbox
