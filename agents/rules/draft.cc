#include "agents/rules/draft.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "agents/rules/named_exceptions.h"
#include "agents/rules/overlap.h"
#include "agents/rules/text_rules.h"
#include "base/text.h"
#include "ruleset/syntax/condition.h"
#include "ruleset/syntax/habits.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_draft_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_patterns_in_loss = 3;
constexpr EffectKind section_order[] = {EffectKind::tool,   EffectKind::read, EffectKind::write,
                                        EffectKind::remove, EffectKind::exec, EffectKind::net};

bool is_well_formed(EffectKind kind, std::string_view text) {
  return is_utf8(text) && !text.starts_with('!') && parse_pattern(kind, text).has_value();
}

// A rule of one section, with its patterns parsed.
struct RankedRule {
  Verdict verdict = Verdict::deny;
  std::vector<Pattern> narrow;
  std::vector<Pattern> wide;
  bool overrides = true;

  const std::vector<Pattern>& listed() const { return verdict == Verdict::allow ? narrow : wide; }
};

struct SectionDraft {
  std::optional<Verdict> by_default;
  std::map<Verdict, std::vector<std::string>> lists;
};

std::vector<Pattern> parsed_patterns(EffectKind kind, const std::vector<std::string>& texts) {
  return mapped(texts, [&](const std::string& text) { return parse_pattern(kind, text).value(); });
}

// Where the rest is denied an ask loosens, so it may hold only for what it surely matches.
void rank_ask_above_deny(EffectKind kind, RankedRule rule, const ForeignRule& source,
                         std::vector<RankedRule>& ranked) {
  bool is_exact = source.bounds.is_exact && source.bounds.narrow == source.bounds.wide;
  for (Pattern& pattern : rule.narrow) {
    if (kind == EffectKind::exec && pattern.text.contains(" -")) is_exact = false;
    if (pattern.start != PathStart::floating) continue;
    const std::string_view start = pattern.text.starts_with("**/") ? "./" : "./**/";
    pattern = parse_pattern(kind, format("{}{}", start, pattern.text)).value();
    is_exact = false;
  }
  ranked.push_back({Verdict::ask, rule.narrow, rule.narrow, rule.overrides});
  if (!is_exact) ranked.push_back({Verdict::deny, {}, std::move(rule.wide), false});
}

// Drops what an earlier rule always decides otherwise.
void drop_overridden(std::vector<RankedRule>& ranked, PatternComparer& comparer) {
  std::map<Verdict, std::vector<const Pattern*>> decided;
  for (RankedRule& rule : ranked) {
    for (const auto& entry : decided) {
      if (entry.first == rule.verdict) continue;
      const auto is_decided = [&](const Pattern& pattern) {
        return !comparer.is_spent() &&
               std::ranges::any_of(entry.second, [&](const Pattern* earlier) {
                 return comparer.covers(*earlier, pattern);
               });
      };
      std::erase_if(rule.narrow, is_decided);
      std::erase_if(rule.wide, is_decided);
    }
    if (!rule.overrides) continue;
    for (const Pattern& pattern : rule.narrow) decided[rule.verdict].push_back(&pattern);
  }
}

// A `!pattern` lifts its whole list, so a looser rule gets one only if it overrides every rule of
// that list that it meets. Returns those that could not have one.
std::vector<std::string> add_exceptions(const std::vector<RankedRule>& ranked, Verdict list,
                                        PatternComparer& comparer, SectionDraft& section) {
  std::vector<std::pair<std::size_t, const Pattern*>> listed;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    if (ranked[rank].verdict != list) continue;
    for (const Pattern& pattern : ranked[rank].wide) listed.emplace_back(rank, &pattern);
  }
  std::vector<std::string> blocked;
  for (std::size_t rank = 0; rank < ranked.size() && !comparer.is_spent(); ++rank) {
    if (ranked[rank].verdict >= list) continue;
    for (const Pattern& pattern : ranked[rank].narrow) {
      const auto meets = [&](bool earlier) {
        return !comparer.is_spent() && std::ranges::any_of(listed, [&](const auto& other) {
          return (other.first < rank) == earlier && comparer.may_overlap(*other.second, pattern);
        });
      };
      if (!meets(false)) continue;
      if (ranked[rank].overrides && !meets(true)) {
        section.lists[list].push_back("!" + pattern.text);
      } else {
        blocked.push_back(pattern.text);
      }
    }
  }
  return blocked;
}

// Ends `rules` at the first that matches everything, which becomes the default where it can.
void cut_at_total(EffectKind kind, std::vector<const ForeignRule*>& rules, SectionDraft& section) {
  const auto total = std::ranges::find_if(
      rules, [](const ForeignRule* rule) { return rule->bounds.is_total && !rule->is_partial; });
  if (total == rules.end()) return;
  const Verdict verdict = (*total)->verdict;
  const bool has_exceptions = std::any_of(
      rules.begin(), total, [&](const ForeignRule* rule) { return rule->verdict < verdict; });
  // A pattern would also hit the tools that other sections allow.
  const bool is_default = verdict != Verdict::allow && (has_exceptions || kind == EffectKind::tool);
  if (is_default) section.by_default = std::max(section.by_default.value_or(verdict), verdict);
  rules.erase(is_default ? total : total + 1, rules.end());
}

std::string list_text(std::string_view key, const std::vector<std::string>& patterns) {
  std::set<std::string_view> seen;
  std::vector<std::string> quoted;
  for (const std::string& pattern : patterns) {
    if (seen.insert(pattern).second) quoted.push_back(toml_string(pattern));
  }
  if (quoted.empty()) return "";
  const std::string line = format("{} = [{}]\n", key, join(quoted, ", "));
  return line.size() <= 80 ? line : format("{} = [\n  {},\n]\n", key, join(quoted, ",\n  "));
}

std::string section_text(std::string_view table, const SectionDraft& section) {
  std::string body;
  if (section.by_default) body = format("default = \"{}\"\n", name_of(*section.by_default));
  for (const auto& [verdict, patterns] : section.lists)
    body += list_text(name_of(verdict), patterns);
  return body.empty() ? "" : format("\n[{}]\n{}", table, body);
}

std::string agent_table(const std::string& agent, std::string_view table) {
  if (agent.empty()) return std::string(table);
  return dotted_key(std::vector<std::string>{"agents", agent, std::string(table)});
}

// What stands outside the sections' lists, and takes no part in their order.
struct SideRules {
  std::map<std::string, SectionDraft> tables;
  std::string conditional;

  void add(const ForeignRule& rule, Verdict verdict) {
    for (const std::string& pattern :
         rule.verdict == Verdict::allow ? rule.bounds.narrow : rule.bounds.wide) {
      if (rule.argument.empty()) {
        tables[agent_table(rule.agent, section_of(rule.kind))].lists[verdict].push_back(pattern);
      } else {
        add_conditional(rule, toml_string(pattern), verdict);
      }
    }
  }

  void add_texts(const ForeignRule& rule) {
    for (const std::string& text : rule.bounds.texts) {
      const ForeignRule on_text{.argument = "command",
                                .regex = regex_of_command_text(text),
                                .reason = format("the line has the text {}", cut(text, 200)),
                                .agent = rule.agent};
      add_conditional(on_text,
                      format("[{}]", join(mapped(shell_tool_patterns(), toml_string), ", ")),
                      rule.verdict);
    }
  }

  void add_conditional(const ForeignRule& rule, std::string_view tools, Verdict verdict) {
    std::string test = rule.is_scalar ? rule.value : toml_string(rule.value);
    if (!rule.regex.empty()) test = format("{{ regex = {} }}", toml_string(rule.regex));
    conditional += format("\n[[{}]]\ntool = {}\nwhen = {{ {} = {} }}\nverdict = \"{}\"\n",
                          agent_table(rule.agent, "rule"), tools, dotted_key({&rule.argument, 1}),
                          test, name_of(verdict));
    if (!rule.reason.empty())
      conditional += format("reason = {}\n", toml_string(visible(rule.reason)));
  }
};

std::string loss_of(const ForeignRule& rule) {
  const std::string why = rule.why.empty() ? "a policy has no pattern for just this" : rule.why;
  const bool allows = rule.verdict == Verdict::allow;
  const std::string subject = format("{} {}", name_of(rule.verdict), cut(rule.shown, 200));
  if (allows && rule.bounds.narrow.empty()) return format("{} is left out: {}", subject, why);
  if (!allows && rule.bounds.wide.empty() && !rule.bounds.texts.empty()) {
    return format("{} becomes a [[rule]] on the line's text: {}", subject,
                  rule.why.empty() ? "no pattern of a command's words says just this" : why);
  }
  const std::span<const std::string> all = allows ? rule.bounds.narrow : rule.bounds.wide;
  const auto shown = all.first(std::min(all.size(), max_patterns_in_loss));
  return format("{} {} to {} \"{}\"{}: {}", subject, allows ? "narrows" : "widens",
                section_of(rule.kind), cut(join(shown, "\", \""), 200),
                all.size() > shown.size() ? format(" and {} more", all.size() - shown.size()) : "",
                why);
}

// Agents match MCP names in which most signs have become `_`, so `my_db` is also `my.db`.
void widen_over_flattened_names(ForeignRule& rule) {
  for (std::string& pattern : rule.bounds.wide) {
    if (!pattern.starts_with("mcp:") || !pattern.contains('_')) continue;
    pattern = without_double_stars(replace_all(pattern, "_", "*"));
    if (rule.bounds.is_exact && rule.why.empty()) rule.why = "a _ may stand for another sign";
    rule.bounds.is_exact = false;
  }
}

}  // namespace

Bounds Bounds::unknown(EffectKind kind) {
  return {.wide = {is_path(kind) ? "/" : "*"}};
}

Bounds Bounds::total(EffectKind kind) {
  Bounds bounds = unknown(kind);
  // Agents ask before they leave the project, whatever a rule says of the tool.
  bounds.narrow = {is_path(kind) ? "." : "*"};
  bounds.is_exact = bounds.is_total = bounds.is_for_whole_tool = true;
  return bounds;
}

ForeignRule ForeignRule::with(EffectKind section, Bounds matched) const {
  ForeignRule rule = *this;
  rule.kind = section;
  rule.bounds = std::move(matched);
  return rule;
}

std::string without_double_stars(std::string text) {
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == '*' && b == '*'; }).begin(),
             text.end());
  return text;
}

std::string tool_segment(std::string_view name) {
  return join(mapped(split(name, '*'), escape_segment), "*");
}

std::string Draft::own_tool(std::string_view tool) const {
  return format("host:{}:{}", agent_names[agent_], tool_segment(tool));
}

void Draft::deny_the_rest(EffectKind kind) {
  if (!file_.keeps || file_.keeps({kind, Verdict::deny, Bounds::total(kind), 1, "all else"}))
    denies_rest_.at(std::to_underlying(kind)) = true;
}

Result<> Draft::lacks_rules(std::uint32_t line, std::string_view reason) const {
  return file_.keeps ? Result<>() : refuse(line, reason);
}

void Draft::add(ForeignRule rule) {
  Bounds& bounds = rule.bounds;
  size_ += 32 + rule.shown.size() + rule.agent.size() + rule.value.size();
  for (const std::string& pattern : bounds.wide) size_ += 32 + pattern.size();
  for (const std::string& text : bounds.texts) size_ += 256 + text.size();
  if (size_ > max_draft_bytes) {
    if (!overflow_line_) overflow_line_ = rule.line;
    return;
  }
  if (rule.kind == EffectKind::tool && rule.verdict != Verdict::allow)
    widen_over_flattened_names(rule);
  const auto is_bad = [&](const std::string& text) { return !is_well_formed(rule.kind, text); };
  const bool allows = rule.verdict == Verdict::allow;
  if (std::erase_if(bounds.narrow, is_bad) > 0 && allows) bounds.is_exact = false;
  const auto is_bad_text = [&](const std::string& text) {
    return !compile_regex(regex_of_command_text(text), rule.verdict);
  };
  if (allows) bounds.texts.clear();
  // The policy reads a pasted pattern as it looks, but not a regex.
  for (const std::string& text : std::vector(bounds.texts)) {
    std::string plain = without_typography(EffectKind::exec, text);
    if (plain != text && !plain.empty()) bounds.texts.push_back(std::move(plain));
  }
  if (!bounds.texts.empty()) bounds.is_exact = false;
  if (std::ranges::any_of(bounds.wide, is_bad) || std::ranges::any_of(bounds.texts, is_bad_text)) {
    bounds.texts.clear();
    bounds.wide = Bounds::unknown(rule.kind).wide;
    bounds.is_exact = false;
  }
  if (file_.keeps && !file_.keeps(rule)) return;
  const bool is_kept = !allows || !bounds.narrow.empty();
  if (!bounds.is_exact && rule.line != 0) {
    lose(rule.line, loss_of(rule));
    if (!is_kept && !first_dropped_) first_dropped_ = losses_.back();
  }
  if (is_kept) rules_.push_back(std::move(rule));
}

Result<Json> Draft::read_json(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') line_feeds_.push_back(at);
  }
  auto json = SettingsFile::parse_json(file_.name, std::string(text));
  TOOLGATE_CHECK(json);
  json_ = std::move(*json);
  if (json_.root().is_object()) return json_.root();
  return refuse(line_of(json_.root()), "the settings must be a JSON object");
}

std::uint32_t Draft::line_of(Json value) const {
  const auto next = std::ranges::lower_bound(line_feeds_, json_.offset_of(value));
  return static_cast<std::uint32_t>(next - line_feeds_.begin()) + 1;
}

void Draft::lose(std::uint32_t line, std::string message) {
  losses_.emplace_back(line, std::move(message));
}

std::unexpected<Error> Draft::refuse(std::uint32_t line, std::string_view reason) const {
  return fail("{}:{}: {}", file_.name, line, visible(cut(reason, 400)));
}

// The rules on a line's text among those that are `ranked`, and all that stand `aside`.
std::string Draft::write_side_rules(const std::vector<const ForeignRule*>& ranked,
                                    const std::vector<const ForeignRule*>& aside,
                                    bool denies_rest) {
  SideRules others;
  Verdict loosest = Verdict::deny;
  for (const ForeignRule* rule : ranked) {
    others.add_texts(*rule);
    if (!strictest_wins_ && !rule->bounds.texts.empty() && loosest < rule->verdict) {
      lose(rule->line, format("{} {} also holds where a looser rule wins over it",
                              name_of(rule->verdict), cut(rule->shown, 200)));
    }
    loosest = std::min(loosest, rule->verdict);
  }
  for (const ForeignRule* rule : aside) {
    // Where the rest is denied an ask loosens, so it must be exact and rank above that.
    const bool may_ask = rule->bounds.is_exact && rule->agent.empty() && !strictest_wins_;
    const bool tightens = denies_rest && rule->verdict == Verdict::ask && !may_ask;
    others.add(*rule, tightens ? Verdict::deny : rule->verdict);
    if (!rule->agent.empty()) others.add_texts(*rule);
  }
  std::string text = std::move(others.conditional);
  for (const auto& [table, lists] : others.tables) text += section_text(table, lists);
  return text;
}

// The section's table. What stands outside it goes to `side`.
std::string Draft::write_section(EffectKind kind, PatternComparer& comparer, std::string& side) {
  SectionDraft section;
  if (denies_rest_.at(std::to_underlying(kind))) section.by_default = Verdict::deny;
  std::vector<const ForeignRule*> rules;
  std::vector<const ForeignRule*> aside;
  for (const ForeignRule& rule : rules_) {
    if (rule.kind == kind) (rule.agent.empty() ? rules : aside).push_back(&rule);
  }
  if (!strictest_wins_) cut_at_total(kind, rules, section);
  const bool denies_rest = section.by_default == Verdict::deny;

  std::vector<RankedRule> ranked;
  std::map<std::string, const ForeignRule*> sources;
  for (const ForeignRule* rule : rules) {
    if (!rule->argument.empty()) {
      aside.push_back(rule);
      continue;
    }
    for (const std::string& pattern : rule->bounds.narrow) sources.emplace(pattern, rule);
    RankedRule parsed{rule->verdict, parsed_patterns(kind, rule->bounds.narrow),
                      parsed_patterns(kind, rule->bounds.wide), !rule->is_partial};
    if (denies_rest && rule->verdict == Verdict::ask) {
      rank_ask_above_deny(kind, std::move(parsed), *rule, ranked);
    } else {
      ranked.push_back(std::move(parsed));
    }
  }
  if (!strictest_wins_) drop_overridden(ranked, comparer);
  for (const RankedRule& rule : ranked) {
    for (const Pattern& pattern : rule.listed())
      section.lists[rule.verdict].push_back(pattern.text);
  }
  for (const Verdict list : {Verdict::ask, Verdict::deny}) {
    if (strictest_wins_) break;
    for (const std::string& pattern : add_exceptions(ranked, list, comparer, section)) {
      const auto source = sources.find(pattern);
      if (source == sources.end() || source->second->line == 0) continue;
      lose(source->second->line,
           format("{} {} yields to {}.{}: an exception for it would lift other rules too",
                  name_of(source->second->verdict), cut(source->second->shown, 200),
                  section_of(kind), name_of(list)));
    }
  }

  side += write_side_rules(rules, aside, denies_rest);
  return section_text(section_of(kind), section);
}

Result<ImportedPolicy> Draft::finish() {
  if (overflow_line_) return refuse(*overflow_line_, "the rules are too many; split the file");
  if (!strictest_wins_) leave_out_excepted_names(rules_, *this);
  PatternComparer comparer;
  std::string body;
  std::string side;
  for (const EffectKind kind : section_order) body += write_section(kind, comparer, side);
  if (comparer.is_spent()) return refuse(1, "the rules are too many to compare; split the file");
  if (first_dropped_ && body.empty() && side.empty() && !file_.keeps)
    return refuse(first_dropped_->first, "no rule can be imported; " + first_dropped_->second);

  ImportedPolicy imported{commented_lines(
      format("Imported from {}, with the rules of {}.", visible(file_.name), agent_names[agent_]))};
  std::ranges::stable_sort(losses_, {}, &decltype(losses_)::value_type::first);
  losses_.erase(std::ranges::unique(losses_).begin(), losses_.end());
  if (!losses_.empty()) imported.text += "#\n# Not imported as it stands:\n";
  for (const auto& [line, message] : losses_) {
    imported.losses.push_back({format("{}:{}", file_.name, line), message});
    imported.text += commented_lines(visible(format("  line {}: {}", line, message)));
  }
  imported.text += "\nversion = 1\n" + body + side;
  if (const auto loaded = parse_policy("the result", imported.text); !loaded)
    return refuse(1, format("it makes no valid policy: {}", loaded.error().message));
  return imported;
}

}  // namespace toolgate::agents
