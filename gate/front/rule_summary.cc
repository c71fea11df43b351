#include "gate/front/rule_summary.h"

#include <map>

#include "base/text.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_patterns_shown = 12;

struct Section {
  EffectKind kind;
  std::string_view title;
  std::string_view usual;  // With no written default.
};

constexpr Section sections[] = {
    {EffectKind::tool, "Tools", "ask"},
    {EffectKind::read, "Reading", "allow inside the project, ask outside"},
    {EffectKind::write, "Writing", "ask"},
    {EffectKind::remove, "Deleting", "ask"},
    {EffectKind::net, "Hosts", "ask"},
    {EffectKind::exec, "Commands", "allow those that only read, ask for others"},
    {EffectKind::push, "Pushing branches", "ask"},
};

std::string shown(const ListedRule& rule) {
  std::string text =
      rule.is_default() ? "the rest" : (rule.negated ? "but not " : "") + rule.pattern;
  if (!rule.when.empty()) text += " (for some arguments)";
  if (!rule.server.empty()) text += format(" (server {})", rule.server);
  return visible(cut(text, 120));
}

std::string section_line(const Section& section, const std::vector<ListedRule>& rules) {
  std::map<Verdict, std::vector<std::string>, std::greater<>> patterns;
  std::string otherwise(section.usual);
  for (const ListedRule& rule : rules) {
    // An untrusted file's text is anybody's, and is kept from the model.
    if (rule.kind != section.kind || rule.origin.is_built_in() || !rule.trusted) continue;
    if (rule.is_default() && rule.server.empty()) {
      otherwise = name_of(rule.verdict);
    } else {
      patterns[rule.verdict].push_back(shown(rule));
    }
  }
  std::string text = format("- {}: ", section.title);
  for (auto& [verdict, list] : patterns) {
    const std::size_t more = list.size() - std::min(list.size(), max_patterns_shown);
    list.resize(list.size() - more);
    text += format("{} {}{}; ", name_of(verdict), join(list, ", "),
                   more == 0 ? "" : format(" and {} more", more));
  }
  return format("{}{}{}.\n", text, patterns.empty() ? "" : "otherwise ", otherwise);
}

}  // namespace

std::string summary_of_rules(const Policy& policy) {
  std::string text;
  const std::vector<ListedRule>& rules = policy.rules();
  for (const Section& section : sections) text += section_line(section, rules);
  text +=
      "- Always closed: credential stores, policy files, and writing git hooks or agents' "
      "settings.\n";
  return text;
}

}  // namespace toolgate::gate
