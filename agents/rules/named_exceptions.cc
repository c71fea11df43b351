#include "agents/rules/named_exceptions.h"

#include <algorithm>
#include <map>
#include <set>

#include "agents/rules/text_rules.h"
#include "base/text.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_excepted_names = 200;
constexpr std::size_t max_name_bytes = 100;

// A name, perhaps with a last star.
bool is_name_or_start(std::string_view glob) {
  if (glob.ends_with('*')) glob.remove_suffix(1);
  return glob.size() <= max_name_bytes && std::ranges::all_of(glob, [](char byte) {
           return byte >= ' ' && byte <= '~' && !std::string_view("*?[\\").contains(byte);
         });
}

// RE2 cannot negate, so this spells out each way to part from the names. None is a lone star.
std::string regex_of_other_names(const std::vector<std::string_view>& names) {
  std::map<char, std::vector<std::string_view>> rests;
  for (const std::string_view name : names) {
    if (!name.empty()) rests[name.front()].push_back(name.substr(1));
  }
  std::vector<std::string> ways;
  if (std::ranges::count(names, "") == 0) ways.emplace_back("$");
  std::string firsts;
  for (const auto& [first, rest] : rests) {
    const std::string sign = escape_regex({&first, 1});
    firsts += first == '-' ? "\\-" : sign;
    if (std::ranges::count(rest, "*") == 0) ways.push_back(sign + regex_of_other_names(rest));
  }
  ways.push_back(firsts.empty() ? "." : format("[^{}]", firsts));
  return ways.size() == 1 ? ways.front() : format("({})", join(ways, "|"));
}

// False if they leave nothing of it.
bool make_room(ForeignRule& rule, const std::vector<const ForeignRule*>& looser, Draft& draft) {
  const std::string value = rule.argument.empty() ? "*" : rule.value;
  const bool is_one_name = glob_literals(value).size() == 1;
  const std::string start = glob_literals(value).front();
  std::vector<std::string_view> rests;
  std::vector<std::string> names;
  for (const ForeignRule* other : looser) {
    if (other->argument.empty() || other->value == value) return false;
    const std::string other_start = glob_literals(other->value).front();
    const bool is_plain = is_name_or_start(other->value);
    if ((is_one_name || (is_plain && other->value.ends_with('*'))) &&
        glob_matches(other->value, start))
      return false;
    if (is_one_name || (!other_start.starts_with(start) && !start.starts_with(other_start)))
      continue;
    if (!is_plain || !is_name_or_start(value) || names.size() == max_excepted_names) {
      draft.lose(other->line, format("{} {} yields to a stricter rule on more names",
                                     name_of(other->verdict), cut(other->shown, 200)));
    } else if (other_start.starts_with(start)) {
      rule.argument = other->argument;
      rests.push_back(std::string_view(other->value).substr(start.size()));
      names.push_back(other->value);
    }
  }
  if (names.empty()) return true;
  rule.value = value;
  rule.regex = format("^{}{}", escape_regex(start), regex_of_other_names(rests));
  rule.reason = format("{} is {}, but not {}", rule.argument, value == "*" ? "anything" : value,
                       cut(join(names, " or "), 200));
  return true;
}

}  // namespace

void leave_out_excepted_names(std::vector<ForeignRule>& rules, Draft& draft) {
  std::map<std::string, std::vector<const ForeignRule*>> earlier;  // By tool.
  std::set<const ForeignRule*> emptied;
  for (ForeignRule& rule : rules) {
    const Bounds& bounds = rule.bounds;
    if (rule.kind != EffectKind::tool || !rule.agent.empty() || bounds.wide.size() != 1) continue;
    std::vector<const ForeignRule*>& before = earlier[bounds.wide.front()];
    std::vector<const ForeignRule*> looser;
    std::ranges::copy_if(before, std::back_inserter(looser),
                         [&](const ForeignRule* other) { return other->verdict < rule.verdict; });
    const bool is_whole = bounds.narrow == bounds.wide && !rule.is_partial;
    // Between rules with no condition, a `!` does this.
    if (rule.argument.empty())
      std::erase_if(looser, [](const ForeignRule* other) { return other->argument.empty(); });
    if (!looser.empty() && !make_room(rule, looser, draft)) {
      emptied.insert(&rule);
    } else if (!is_whole || rule.verdict == Verdict::deny) {
      continue;
    } else if (before.size() <= max_excepted_names) {
      before.push_back(&rule);
    } else if (!rule.argument.empty()) {
      draft.lose(rule.line, format("{} {} yields to any stricter rule: it is one of too many",
                                   name_of(rule.verdict), cut(rule.shown, 200)));
    }
  }
  std::vector<ForeignRule> kept;
  for (ForeignRule& rule : rules) {
    if (!emptied.contains(&rule)) kept.push_back(std::move(rule));
  }
  rules = std::move(kept);
}

}  // namespace toolgate::agents
