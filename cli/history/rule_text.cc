#include "cli/history/rule_text.h"

#include "ruleset/syntax/policy_edit.h"

namespace toolgate::cli {
namespace {

std::string saving_of(const SuggestedRule& rule) {
  const std::string prompts = count_of(rule.prompts, "prompt");
  return rule.calls == rule.prompts
             ? prompts
             : format("{}, and {} more by a remembered answer", prompts, rule.calls - rule.prompts);
}

}  // namespace

std::vector<std::string> RulePlace::keys() const {
  std::vector<std::string> keys;
  if (!agent.empty()) keys = {"agents", agent};
  if (!server.empty()) keys = {"servers", server};
  if (!user.empty()) keys = {"users", user};
  keys.emplace_back(section_of(kind));
  keys.emplace_back(is_env ? "env" : name_of(list));
  return keys;
}

Result<std::string> with_rules(const std::string& name, std::string text,
                               const std::vector<SuggestedRule>& rules) {
  if (rules.empty()) return text;
  std::vector<ListAddition> additions;
  for (const SuggestedRule& rule : rules) {
    KeyPath path = rule.place.keys();
    if (additions.empty() || additions.back().path != path)
      additions.push_back({.path = std::move(path)});
    additions.back().elements.push_back({rule.pattern, saving_of(rule)});
  }
  return with_longer_lists(name, std::move(text), additions);
}

}  // namespace toolgate::cli
