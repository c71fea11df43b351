#include "agents/rules/projection.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "agents/rules/text_rules.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/programs.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::agents {
namespace {

// What is left of `steps` to match below `folder`. An empty rest covers all of it.
std::vector<Steps> steps_below(const Steps& steps, std::string_view folder) {
  const auto skips = [&](std::size_t at) { return steps[at].kind == Step::Kind::any_depth; };
  std::set<std::size_t> reached{0};
  for (const std::string_view name : path_names(folder)) {
    std::set<std::size_t> next;
    for (std::size_t at : reached) {
      if (at == steps.size() || skips(at)) next.insert(at);
      if (at < steps.size() && skips(at)) ++at;
      if (at < steps.size() && step_matches(steps[at], name)) next.insert(at + 1);
    }
    reached = std::move(next);
  }
  std::vector<Steps> rests;
  for (const std::size_t at : reached) {
    const auto rest = std::span(steps).subspan(at);
    rests.emplace_back(rest.begin(), rest.end());
  }
  return rests;
}

std::string shown_rule(const ListedRule& rule) {
  const std::string scope = rule.server.empty() ? "" : format("servers.{}.", rule.server);
  if (rule.is_default())
    return format("{}{}.default = {}", scope, section_of(rule.kind), name_of(rule.verdict));
  return format("{}{}.{} \"{}{}\"", scope, section_of(rule.kind), name_of(rule.verdict),
                rule.negated ? "!" : "", cut(rule.pattern, 120));
}

bool runs_or_touches_more(std::string_view program) {
  return find_file_command(program) != nullptr || find_wrapper(program) != nullptr ||
         is_shell(program) || is_listed_in("eval source . ln export", program);
}

}  // namespace

Projection::Projection(Agent agent, const Policy& policy) : agent_(agent), policy_(policy) {
  const std::vector<ListedRule>& listed = policy.rules();
  for (const ListedRule& rule : listed) {
    if (rule.is_default() && rule.server.empty() && rule.verdict != Verdict::allow) {
      auto& [rules, written, origin] = sections_.at(std::to_underlying(rule.kind));
      written = std::max(written.value_or(Verdict::ask), rule.verdict);
      if (written == rule.verdict) origin = rule.origin;
    }
  }
  for (const ListedRule& rule : listed) {
    if (!rule.trusted && rule.verdict == Verdict::allow) continue;
    rule.is_default() ? add_default(rule) : add(rule);
  }
  deny_deleting_commands();
  for (Section& section : sections_)
    std::ranges::stable_sort(section.rules, {}, &ProjectedRule::verdict);
  for (const HookSettings& hook : policy.settings().hooks)
    loosen("", format("the hook {} does not run", cut(shell_words(hook.command), 120)));
  loosen("", format("{} goes by a call's text: it may miss a symlink, a command in quotes, and a "
                    "file or host that a command or an MCP tool names",
                    agent_names[agent]));
}

void Projection::add_default(const ListedRule& listed) {
  const bool is_servers = !listed.server.empty();
  const bool allows = listed.verdict == Verdict::allow;
  if (!is_servers && (!allows || written_default(listed.kind))) return;
  if (listed.kind == EffectKind::exec) {
    lose({.origin = listed.origin, .shown = shown_rule(listed)},
         "is left out: it allows only what a sandbox holds");
    return;
  }
  ListedRule rule = listed;
  if (is_servers && listed.kind == EffectKind::tool) {
    // The agent asks anyway, and as a rule an ask would beat the allows.
    if (listed.verdict == Verdict::ask) return;
    rule.pattern = "mcp:" + escape_segment(std::exchange(rule.server, ""));
  } else {
    rule.pattern = rule.spelled_start = rule.start = is_path(listed.kind) ? "/" : "*";
  }
  add(rule);
}

void Projection::add(const ListedRule& listed) {
  auto pattern = parse_pattern(listed.kind, listed.pattern);
  if (!pattern && !listed.origin.is_built_in()) return;
  // A built-in rule for one path holds it as it is, whatever its characters.
  if (!pattern) pattern = literal_path_pattern(listed.spelled_start, PathReach::tree);
  ProjectedRule rule{listed.kind, listed.verdict, *pattern, listed.origin, shown_rule(listed)};
  if (listed.kind == EffectKind::tool && !step_matches(pattern->steps.front(), "mcp") &&
      !(step_matches(pattern->steps.front(), "host") &&
        step_matches(tool_part(*pattern, 1), agent_names[agent_])))
    return;
  if (!listed.server.empty() || listed.kind == EffectKind::push) {
    if (!listed.loosens() && !listed.negated)
      loosen(rule.origin.text(), format("{} is left out: no rule holds for one {}", rule.shown,
                                        listed.server.empty() ? "branch" : "server"));
    return;
  }
  if (listed.negated && !rule.allows()) {
    lose(rule, "is left out: its list holds with no exception");
    return;
  }
  if (listed.negated) rule.verdict = Verdict::ask;
  if (listed.verdict != Verdict::allow && !listed.when.empty() &&
      std::ranges::count(shell_tool_patterns(), listed.pattern) > 0)
    rule.texts = command_texts_of(listed.when);
  if (!rule.texts.empty()) {
    rule.kind = EffectKind::exec;
    rule.pattern = {};
    rule.shown = format("{} {}", name_of(rule.verdict), cut(listed.when, 120));
  }
  if (rule.verdict == Verdict::ask && fallback(rule.kind) == Verdict::deny) {
    rule.verdict = Verdict::deny;
    if (!listed.origin.is_built_in() && !listed.negated)
      lose(rule, "denies, as the section's default does");
  }
  add_as_far_as_it_goes(listed, std::move(rule));
}

void Projection::add_as_far_as_it_goes(const ListedRule& listed, ProjectedRule rule) {
  if (!listed.when.empty() && rule.texts.empty()) {
    lose(rule, rule.allows() ? "is left out: it has conditions" : "holds whatever the arguments");
    if (rule.allows()) return;
  }
  if (rule.pattern.request) {
    lose(rule, rule.allows() ? "is left out: it is about requests" : "holds for every request");
    if (rule.allows()) return;
    rule.pattern = parse_pattern(rule.kind, parts_of_host_pattern(listed.pattern).host).value();
  }
  if (is_path(rule.kind)) place(listed, rule);
  if (const std::string why = rule.allows() ? objection_to(rule) : ""; !why.empty()) {
    lose(rule, "is left out: " + why);
    return;
  }
  sections_.at(std::to_underlying(rule.kind)).rules.push_back(std::move(rule));
}

std::string Projection::objection_to(const ProjectedRule& allow) const {
  const Steps& steps = allow.pattern.steps;
  if (allow.kind == EffectKind::exec && (steps.empty() || steps[0].kind != Step::Kind::name ||
                                         runs_or_touches_more(base_name(steps[0].text))))
    return "it would also allow the files, hosts and commands that its operands name";
  if (allow.kind == EffectKind::exec &&
      policy_.judge_program(mapped(steps, &Step::text), places().project).verdict != Verdict::allow)
    return "another rule overrules it";
  if (is_path(allow.kind) && allow.inside.empty() && !allow.outside) return "it matches nothing";
  if (allow.kind != EffectKind::tool || !step_matches(steps.front(), "mcp")) return "";
  if (!is_plain_name(tool_part(allow.pattern, 1), "-_")) return "it must name one plain server";
  for (const ServerSettings& server : policy_.settings().servers) {
    if (server.name != steps[1].text) continue;
    for (const auto& [tool, effects] : server.effects) {
      if (!effects.empty() && step_matches(tool_part(allow.pattern, 2), tool))
        return format("it would also allow the files, hosts or commands that {} names", tool);
    }
  }
  return "";
}

void Projection::place(const ListedRule& listed, ProjectedRule& rule) const {
  const Steps& steps = rule.pattern.steps;
  const std::string& project = places().project;
  if (rule.is_floating() && !rule.allows()) {
    rule.inside = {steps};
    rule.outside = steps;
    return;
  }
  const auto wild =
      std::ranges::find_if(steps, [](const Step& step) { return step.kind != Step::Kind::name; });
  const std::string& start = rule.allows() ? listed.start : listed.spelled_start;
  if (start.empty()) return;
  Steps absolute = literal_path_pattern(start, PathReach::tree).steps;
  absolute.insert(absolute.end(), wild, steps.end());
  if (!project.empty()) rule.inside = steps_below(absolute, project);
  if (!is_within(start, project)) rule.outside = std::move(absolute);
  if (!rule.allows() || rule.pattern.reach != PathReach::folder_tree) return;
  for (Steps& inside : rule.inside) inside.push_back({Step::Kind::glob, "*"});
  if (rule.outside) rule.outside->push_back({Step::Kind::glob, "*"});
}

// No agent has rules for deleting.
void Projection::deny_deleting_commands() {
  const auto& removals = rules(EffectKind::remove);
  const auto denied = std::ranges::find_if(removals, [](const ProjectedRule& rule) {
    return rule.verdict == Verdict::deny && !rule.origin.is_built_in();
  });
  if (denied == removals.end() && fallback(EffectKind::remove) != Verdict::deny) return;
  const RuleRef origin =
      denied == removals.end() ? origin_of_default(EffectKind::remove) : denied->origin;
  losses_.push_back({origin.text(),
                     "some deleting is denied, so rm, rmdir and unlink are denied for every path"});
  for (const char* program : {"rm", "rmdir", "unlink"}) {
    sections_.at(std::to_underlying(EffectKind::exec))
        .rules.push_back({EffectKind::exec, Verdict::deny,
                          parse_pattern(EffectKind::exec, program).value(), origin, "delete.deny"});
  }
}

std::optional<Verdict> Projection::verdict_on(const std::string& tool) const {
  const Identity identity(Source::host, std::string(agent_names[agent_]), tool);
  std::optional<Verdict> verdict;
  for (const ProjectedRule& rule : rules(EffectKind::tool)) {
    if (matches_tool({rule.pattern}, identity)) verdict = rule.verdict;
  }
  return verdict;
}

// The manual says how the built-in rules fare, which is the same for every policy.
void Projection::lose(const ProjectedRule& rule, std::string_view what) {
  if (!rule.origin.is_built_in())
    losses_.push_back({rule.origin.text(), format("{} {}", rule.shown, what)});
}

void Projection::loosen(std::string origin, std::string message) {
  losses_.push_back({std::move(origin), std::move(message), true});
}

std::string starred(const Step& step) {
  if (step.kind == Step::Kind::any_depth) return "*";
  return step.kind == Step::Kind::name ? step.text : join(glob_literals(step.text), "*");
}

bool is_plain_name(const Step& step, std::string_view signs) {
  return step.kind == Step::Kind::name && !step.text.empty() &&
         std::ranges::all_of(step.text, [&](char byte) {
           return std::isalnum(static_cast<unsigned char>(byte)) != 0 || signs.contains(byte);
         });
}

Step tool_part(const Pattern& pattern, std::size_t index) {
  return index < pattern.steps.size() ? pattern.steps[index] : Step{Step::Kind::glob, "*"};
}

std::string wire_part(const Pattern& pattern, std::size_t index) {
  std::string text = starred(tool_part(pattern, index));
  for (char& byte : text) {
    if (static_cast<unsigned char>(byte) >= 0x80) byte = '*';  // One `_` for several bytes.
    if (std::isalnum(static_cast<unsigned char>(byte)) == 0 && byte != '*' && byte != '-')
      byte = '_';
  }
  return text;
}

std::string json_block(char open, const std::vector<std::string>& items, std::size_t depth) {
  const char close = open == '[' ? ']' : '}';
  if (items.empty()) return {open, close};
  const std::string outer = "\n" + std::string(2 * depth, ' ');
  return format("{}{}  {}{}{}", open, outer, join(items, format(",{}  ", outer)), outer, close);
}

}  // namespace toolgate::agents
