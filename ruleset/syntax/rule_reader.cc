#include "ruleset/syntax/rule_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "ruleset/shell/syntax.h"
#include "ruleset/syntax/gateway_reader.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/habits.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view section_keys[] = {"allow", "ask", "deny", "default"};
constexpr std::string_view exec_keys[] = {"allow", "ask", "deny", "default", "env"};
constexpr std::string_view rule_keys[] = {"tool",   "when",     "verdict",
                                          "reason", "remember", "approvers"};

void read_regex(Reader& reader, const Value& table, const std::vector<std::string>& argument,
                RuleList& rule) {
  for (const Value& member : table.children) {
    if (member.key != "regex") {
      reader.report(member.key_at, format("{} stands beside a regex; remove it, and write flags "
                                          "in the regex, as in (?i)",
                                          in_quotes(member.key)));
    } else if (const auto text = reader.text(member)) {
      if (auto regex = compile_regex(*text, rule.verdict)) {
        rule.when.push_back({argument, std::move(*regex)});
      } else {
        reader.report(member.at, format("the regex is not valid: {}; use RE2's syntax, which has "
                                        "no look-around and no back-references",
                                        regex.error().message));
      }
    }
  }
}

// `argument` holds the keys that lead to the table that `value` is in.
void read_condition(Reader& reader, const Value& value, std::vector<std::string> argument,
                    RuleList& rule) {
  using enum Value::Type;
  argument.push_back(value.key);
  if (value.type == string) {
    if (const auto checked = check_glob(value.text); !checked) {
      reader.report(value.at, format("the glob {} cannot match: {}", in_quotes(value.text),
                                     checked.error().message));
    }
    rule.when.push_back({argument, value.text});
  } else if (value.type == integer) {
    rule.when.push_back({argument, NumberTest{static_cast<double>(value.integer), value.integer}});
  } else if (value.type == real && std::isfinite(value.real)) {
    rule.when.push_back({argument, NumberTest{value.real}});
  } else if (value.type == boolean) {
    rule.when.push_back({argument, value.boolean});
  } else if (value.type != table || value.children.empty()) {
    reader.report(value.at, format("no argument can match {}; write a glob, a finite number, a "
                                   "boolean or {{ regex = 'a|b' }}",
                                   in_quotes(value.key)));
  } else if (std::ranges::count(value.children, "regex", &Value::key) > 0) {
    read_regex(reader, value, argument, rule);
  } else {
    for (const Value& member : value.children) read_condition(reader, member, argument, rule);
  }
}

RuleList read_rule(Reader& reader, const Value& table, const Scope& scope) {
  RuleList rule{.kinds = {EffectKind::tool}, .scope = scope};
  if (const Value* verdict = reader.required(table, "verdict", R"("deny")")) {
    rule.verdict = reader.verdict(*verdict).value_or(Verdict::deny);
  }
  if (const Value* tool = reader.required(table, "tool", R"("mcp:SERVER:TOOL")")) {
    rule.patterns = read_patterns(reader, *tool, EffectKind::tool, rule.verdict);
    for (Pattern& pattern : rule.patterns) pattern.line = table.at.line;
  }
  for (const Value& member : table.children) {
    if (member.key == "when") {
      for (const Value& test : reader.members(member)) read_condition(reader, test, {}, rule);
    } else if (member.key == "reason") {
      rule.reason = reader.text(member).value_or("");
    } else if (member.key == "remember") {
      rule.remember = reader.boolean(member).value_or(true);
    } else if (member.key == "approvers") {
      rule.approvers = read_people(reader, member);
      if (rule.verdict != Verdict::ask)
        reader.report(member.key_at, R"(only a prompt has approvers; write verdict = "ask")");
    } else if (member.key != "verdict" && member.key != "tool") {
      reader.unknown_key(member, rule_keys);
    }
  }
  return rule;
}

void read_settable_variables(Reader& reader, const Value& names, const Scope& scope,
                             PolicyFile& file) {
  for (const Value* name : reader.strings(names)) {
    const std::string example = replace_all(name->text, "*", "_");
    if (example.empty() || variable_name_length(example) != example.size()) {
      reader.report(name->at,
                    format("{} cannot name a variable; write the name alone, as in GOFLAGS",
                           in_quotes(name->text)));
    }
    file.variables.push_back({name->text, scope});
  }
}

// A guess at what was meant may tighten, but never loosen.
Result<> add_patterns(const Value& written, EffectKind kind, Verdict verdict,
                      std::vector<Pattern>& patterns) {
  const std::string plain = without_typography(kind, written.text);
  const bool negated = plain.starts_with('!');
  const std::string sign = negated ? "!" : "";
  const Guess guess = guess_meaning(kind, std::string_view(plain).substr(sign.size()));
  const auto add = [&](const std::string& text) -> Result<> {
    auto pattern = parse_pattern(kind, text);
    TOOLGATE_CHECK(pattern);
    pattern->line = written.at.line;
    if (text != written.text) pattern->read_from = written.text;
    patterns.push_back(std::move(*pattern));
    return {};
  };
  Result<> added = add(plain);
  // A name may really hold such characters.
  if (plain != written.text && written.text.starts_with(sign) && add(written.text)) added = {};
  if (!added && guess.patterns.empty()) return added;
  if (!added) return fail("{}; write {}", guess.habit, spelled_out(guess.patterns, sign));
  if ((verdict == Verdict::allow) != negated) return {};
  for (const std::string& text : guess.patterns) TOOLGATE_CHECK(add(sign + text));
  return {};
}

void add_list(RuleList list, PolicyFile& file) {
  if (!list.patterns.empty()) file.lists.push_back(std::move(list));
}

}  // namespace

std::optional<EffectKind> section_named(std::string_view key) {
  if (key == section_of(EffectKind::tool)) return EffectKind::tool;
  const auto kind = effect_kind_named(key);
  return kind == EffectKind::tool ? std::nullopt : kind;
}

std::vector<Pattern> read_patterns(Reader& reader, const Value& value, EffectKind kind,
                                   Verdict verdict) {
  std::vector<Pattern> patterns;
  for (const Value* written : reader.strings(value)) {
    if (const Result<> added = add_patterns(*written, kind, verdict, patterns); !added) {
      reader.report(written->at, format("the pattern {} cannot match: {}", in_quotes(written->text),
                                        added.error().message));
    }
  }
  return patterns;
}

void read_default(Reader& reader, const Value& value, EffectKind kind, const Scope& scope,
                  PolicyFile& file) {
  if (const auto verdict = reader.verdict(value)) {
    file.defaults.push_back({kind, *verdict, scope, value.at.line});
  }
}

void read_section(Reader& reader, const Value& section, EffectKind kind, const Scope& scope,
                  PolicyFile& file) {
  static constexpr Verdict verdicts[] = {Verdict::allow, Verdict::ask, Verdict::deny};
  for (const Value& member : reader.members(section)) {
    const auto* verdict =
        std::ranges::find_if(verdicts, [&](Verdict each) { return name_of(each) == member.key; });
    if (verdict != std::end(verdicts)) {
      add_list({{kind}, *verdict, scope, read_patterns(reader, member, kind, *verdict)}, file);
    } else if (member.key == "default") {
      read_default(reader, member, kind, scope, file);
    } else if (member.key == "env" && kind == EffectKind::exec) {
      read_settable_variables(reader, member, scope, file);
    } else {
      reader.unknown_key(member, kind == EffectKind::exec ? Words(exec_keys) : section_keys);
    }
  }
}

void read_rules(Reader& reader, const Value& rules, const Scope& scope, PolicyFile& file) {
  for (const Value* table : reader.tables(rules)) add_list(read_rule(reader, *table, scope), file);
}

}  // namespace toolgate::inline ruleset
