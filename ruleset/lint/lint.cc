#include "ruleset/lint/lint.h"

#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/os/files.h"
#include "base/text.h"
#include "identity/agent.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/agent_tools.h"
#include "ruleset/shell/prefix.h"
#include "ruleset/syntax/habits.h"
#include "ruleset/syntax/pattern.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

std::string key_of(const ListedRule& rule) {
  const std::string section(section_of(rule.kind));
  if (rule.is_default()) return format(R"({}.default = "{}")", section, name_of(rule.verdict));
  return format("{}.{} {}", section, name_of(rule.verdict), in_quotes(rule.pattern));
}

bool allows(const ListedRule& rule) {
  return rule.verdict == Verdict::allow && !rule.negated && rule.when.empty();
}

std::optional<LintFinding> too_broad_command(const ListedRule& rule) {
  if (rule.is_default()) return std::nullopt;  // It holds only in the sandbox.
  const Pattern pattern = parse_pattern(EffectKind::exec, rule.pattern).value_or(Pattern());
  std::vector<ShellArgument> words;
  for (const Step& step : pattern.steps) {
    if (step.kind == Step::Kind::any_depth) break;
    words.push_back({step.text});
  }
  if (pattern.reach == PathReach::entry || !runs_any_code(words)) return std::nullopt;
  return LintFinding{Severity::warning, rule.origin.text(),
                     format("{} allows {}, which only the sandbox then holds; name the commands "
                            "that are needed",
                            key_of(rule), words.empty() ? "every command" : "any code")};
}

std::optional<LintFinding> too_broad(const ListedRule& rule, const Places& places) {
  if (!allows(rule)) return std::nullopt;
  if (rule.kind == EffectKind::exec) return too_broad_command(rule);
  if (rule.kind == EffectKind::push) return std::nullopt;
  if (!is_path(rule.kind)) {
    if (!rule.server.empty() || (!rule.is_default() && rule.pattern != "*")) return std::nullopt;
    return LintFinding{Severity::warning, rule.origin.text(),
                       format("{} allows every {}, also ones that come later; name those you need",
                              key_of(rule), rule.kind == EffectKind::net ? "host" : "tool")};
  }
  const std::string root = rule.is_default() ? "/" : rule.start;
  if (!is_within(places.home, root)) return std::nullopt;
  return LintFinding{Severity::danger, rule.origin.text(),
                     format("{} reaches into all of {}; name the folders that are needed",
                            key_of(rule), root == places.home ? "home" : root)};
}

// What a stricter rule says about the very thing that the pattern names.
std::optional<JudgedEffect> overruling(const ListedRule& rule, const Policy& policy) {
  std::optional<JudgedEffect> judged;
  if (is_path(rule.kind) && !rule.has_wildcard) {
    judged = policy.judge_path(rule.kind, rule.start, FileKind::file, rule.server);
  } else if (const auto identity = Identity::parse(rule.pattern);
             identity && rule.kind == EffectKind::tool) {
    judged = policy.judge_tool(*identity);
  }
  const bool overrules = judged && judged->verdict > rule.verdict && !judged->cause.empty();
  return overrules ? judged : std::nullopt;
}

std::optional<std::string> undeclared_server(const ListedRule& rule, const Settings& settings) {
  const auto parts = split(rule.pattern, ':');
  if (rule.kind != EffectKind::tool || parts.size() < 2 || parts[0] != "mcp") return std::nullopt;
  const auto name = unescape_segment(parts[1]);
  if (!name || settings.servers.empty() || settings.server(*name) != nullptr) return std::nullopt;
  return format("names {}, which has no [servers] table; check its spelling", in_quotes(*name));
}

// Their scripts and tasks have names such as `test:unit`.
bool runs_named_tasks(std::string_view command) {
  static constexpr std::string_view runners[] = {"yarn", "pnpm",     "bun",  "rake", "rails",
                                                 "php",  "composer", "task", "mvn",  "docker"};
  const std::vector<std::string_view> words = split(command, ' ');
  return words.size() > 1 && std::ranges::count(runners, base_name(words.front())) > 0;
}

class Misspellings {
 public:
  Misspellings(const Policy& policy, const Filesystem& files)
      : places_(policy.places()), files_(files) {
    for (const ListedRule& rule : policy.rules()) {
      if (rule.kind == EffectKind::exec && rule.verdict != Verdict::allow)
        restricted_commands_.insert(rule.pattern);
      if (rule.pattern == "." + rule.read_from) taken_for_project_.insert(rule.read_from);
    }
  }

  // What the pattern, as it is written, may not mean.
  std::optional<std::string> in(const ListedRule& rule) const {
    if (rule.is_default() || !rule.read_from.empty()) return std::nullopt;
    const std::string_view sign = rule.negated ? "!" : "";
    const bool tightens = (rule.verdict == Verdict::allow) == rule.negated;
    const std::string plain = without_typography(rule.kind, rule.pattern);
    const Guess guess = guess_meaning(rule.kind, plain);
    const std::string_view bare = rule.kind == EffectKind::exec ? before_colon_star(plain) : "";
    if (!guess.patterns.empty() && (tightens || !runs_named_tasks(bare))) {
      return format("{}, but {}; write {}",
                    tightens ? "is read as it was likely meant" : "is taken literally", guess.habit,
                    spelled_out(guess.patterns, sign));
    }
    if (plain != rule.pattern) {
      return format("holds a character that only looks plain, or does not show; write {}",
                    spelled_out({plain}, sign));
    }
    if (tightens && !bare.empty() && !restricted_commands_.contains(bare))
      return format("does not cover `{}` itself; if it should, add {}", visible(bare),
                    in_quotes(bare));
    return is_path(rule.kind) ? in_start(rule) : in_agents_tool(rule);
  }

 private:
  std::optional<std::string> in_start(const ListedRule& rule) const {
    const std::string& text = rule.pattern;
    if (!text.starts_with('/') || text.starts_with("//") || places_.project.empty() ||
        taken_for_project_.contains(text) || rule.spelled_start == "/" ||
        is_within(rule.spelled_start, places_.project) ||
        files_.kind_of(places_.project + rule.spelled_start) == FileKind::missing)
      return std::nullopt;
    return format("starts at the filesystem's root; write {} for the project's, or {} to say so",
                  in_quotes("." + text), in_quotes("/" + text));
  }

  static std::optional<std::string> in_agents_tool(const ListedRule& rule) {
    const auto parts = split(rule.pattern, ':');
    if (rule.kind != EffectKind::tool || parts.size() < 2 || parts[0] != "host" ||
        parts[1].empty() || parts[1].contains('*'))
      return std::nullopt;
    if (!agent_names.find(parts[1]) && parts[1] != acp_origin)
      return format("names no agent after host:; {}", suggest(parts[1], agent_names.words));
    const std::string_view tool = parts.size() == 3 ? agent_tool_like(parts[1], parts[2]) : "";
    if (tool.empty() || tool == parts[2]) return std::nullopt;
    return format("differs in case from the tool's name; write \"host:{}:{}\"", parts[1], tool);
  }

  const Places& places_;
  const Filesystem& files_;
  std::set<std::string_view> restricted_commands_;
  std::set<std::string_view> taken_for_project_;
};

class DeadRules {
 public:
  DeadRules(const std::vector<ListedRule>& rules, const Policy& policy) : policy_(policy) {
    strictest_.reserve(rules.size());
    for (const ListedRule& rule : rules) {
      if (rule.negated || !rule.trusted || !rule.read_from.empty()) continue;
      const ListedRule*& strictest = strictest_[sameness(rule)];
      if (strictest == nullptr || rule.verdict > strictest->verdict) strictest = &rule;
    }
  }

  // Why the rule does nothing, if it does not.
  std::optional<std::string> reason(const ListedRule& rule) const {
    if (rule.is_default() || rule.negated || !rule.trusted || !rule.read_from.empty())
      return std::nullopt;
    if (is_path(rule.kind) && rule.start.empty()) {
      return "matches nothing: it leads out of the project; write the path that it leads to";
    }
    if (const ListedRule* twin = strictest_.at(sameness(rule));
        twin != &rule && !twin->origin.is_built_in()) {
      return format("has no effect beside {} at {}; remove one", key_of(*twin),
                    twin->origin.text());
    }
    if (const auto stricter = overruling(rule, policy_)) {
      return format("is overruled ({}: {}); remove it", stricter->rule.text(), stricter->reason);
    }
    return undeclared_server(rule, policy_.settings());
  }

 private:
  static std::string sameness(const ListedRule& rule) {
    std::string key(1, static_cast<char>(std::to_underlying(rule.kind)));
    for (const std::string* field : {&rule.pattern, &rule.start, &rule.when, &rule.server})
      key.append(*field).push_back('\0');
    return key;
  }

  const Policy& policy_;
  std::unordered_map<std::string, const ListedRule*> strictest_;
};

void lint_server(const ServerSettings& server, const Places& places,
                 std::vector<LintFinding>& found) {
  if (!server.sandboxed) {
    found.push_back(
        {Severity::warning, server.declared_at,
         format("server {} has sandbox = false: its calls are checked, but it is not confined",
                in_quotes(server.name))});
  }
  for (const std::string& path : server.named_paths) {
    if (!is_within(places.home, path)) continue;
    found.push_back({Severity::danger, server.declared_at,
                     format("server {} is given all of {}; name the folders that it needs",
                            in_quotes(server.name), visible(path))});
  }
}

void lint_flow(const Policy& policy, const Misspellings& misspellings,
               std::vector<LintFinding>& found) {
  bool is_idle = policy.settings().flow.check == FlowCheck::off;
  for (const auto& [key, rule] : policy.flow_patterns()) {
    auto reason = misspellings.in(rule);
    if (!reason) reason = undeclared_server(rule, policy.settings());
    if (!reason && key.starts_with("flow.") && std::exchange(is_idle, false))
      reason = R"(does nothing while flow.check is "off"; set check = "targets")";
    if (reason) {
      found.push_back({Severity::warning, rule.origin.text(),
                       format("{} {} {}", key, in_quotes(rule.pattern), *reason)});
    }
  }
}

}  // namespace

std::vector<LintFinding> lint(const Policy& policy, const Filesystem& files) {
  std::vector<LintFinding> found;
  const std::vector<ListedRule>& rules = policy.rules();
  const Misspellings misspellings(policy, files);
  const DeadRules dead(rules, policy);
  for (const ListedRule& rule : rules) {
    if (rule.origin.is_built_in()) continue;
    if (auto broad = too_broad(rule, policy.places())) found.push_back(std::move(*broad));
    auto reason = misspellings.in(rule);
    if (!reason) reason = dead.reason(rule);
    if (reason)
      found.push_back(
          {Severity::warning, rule.origin.text(), format("{} {}", key_of(rule), *reason)});
  }
  lint_flow(policy, misspellings, found);
  for (const std::string& table : policy.settings().agents) {
    for (const std::string_view agent : agent_names.words) {
      if (table == agent || !ascii_lower(table).starts_with(agent)) continue;
      found.push_back(
          {Severity::warning, "agents",
           format("the table for {} holds only with --agent, not in the hook of {}; for "
                  "that, write [agents.{}]",
                  in_quotes(table), agent, agent)});
    }
  }
  for (const Credential& credential : policy.settings().sandbox.credentials) {
    if (credential.value.contains("${")) continue;
    found.push_back({Severity::warning, "credentials",
                     format("the value for {} stands in the policy, which sandboxes may read; take "
                            "it from ${{VARIABLE}}",
                            credential.host.text())});
  }
  for (const ServerSettings& server : policy.settings().servers)
    lint_server(server, policy.places(), found);
  return found;
}

}  // namespace toolgate::inline ruleset
