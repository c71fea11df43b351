#include "ruleset/lint.h"

#include <optional>
#include <unordered_map>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "ruleset/pattern.h"
#include "ruleset/reader.h"
#include "ruleset/shell/prefix.h"

namespace toolgate {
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
  const Pattern pattern = parse_pattern(EffectKind::exec, rule.pattern).value_or(Pattern());
  std::vector<ShellArgument> words;
  for (const Step& step : pattern.steps) {
    if (step.kind == Step::Kind::any_depth) break;
    words.push_back({step.text});
  }
  if (pattern.reach == PathReach::entry || !runs_any_code(words)) return std::nullopt;
  return LintFinding{Severity::warning, rule.origin,
                     format("{} allows {}, which only the sandbox then holds; name the commands "
                            "that are needed",
                            key_of(rule), words.empty() ? "every command" : "any code")};
}

std::optional<LintFinding> too_broad(const ListedRule& rule, const Places& places) {
  if (!allows(rule)) return std::nullopt;
  if (rule.kind == EffectKind::exec) return too_broad_command(rule);
  if (!is_path(rule.kind)) {
    if (!rule.server.empty() || (!rule.is_default() && rule.pattern != "*")) return std::nullopt;
    return LintFinding{Severity::warning, rule.origin,
                       format("{} allows every {}, also ones that come later; name those you need",
                              key_of(rule), rule.kind == EffectKind::net ? "host" : "tool")};
  }
  const std::string root = rule.is_default() ? "/" : rule.start;
  if (!is_within(places.home, root)) return std::nullopt;
  return LintFinding{Severity::danger, rule.origin,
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
  return *name;
}

class DeadRules {
 public:
  DeadRules(const std::vector<ListedRule>& rules, const Policy& policy) : policy_(policy) {
    strictest_.reserve(rules.size());
    for (const ListedRule& rule : rules) {
      if (rule.negated || !rule.trusted) continue;
      const ListedRule*& strictest = strictest_[sameness(rule)];
      if (strictest == nullptr || rule.verdict > strictest->verdict) strictest = &rule;
    }
  }

  // Why the rule does nothing, if it does not.
  std::optional<std::string> reason(const ListedRule& rule) const {
    if (rule.is_default() || rule.negated || !rule.trusted) return std::nullopt;
    if (is_path(rule.kind) && rule.start.empty()) {
      return "matches nothing: it leads out of the project; write the path that it leads to";
    }
    if (const ListedRule* twin = strictest_.at(sameness(rule));
        twin != &rule && !twin->is_built_in()) {
      return format("has no effect beside {} at {}; remove one", key_of(*twin), twin->origin);
    }
    if (const auto stricter = overruling(rule, policy_)) {
      return format("is overruled ({}: {}); remove it", stricter->rule, stricter->reason);
    }
    if (const auto server = undeclared_server(rule, policy_.settings())) {
      return format("names {}, which has no [servers] table; check its spelling",
                    in_quotes(*server));
    }
    return std::nullopt;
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

}  // namespace

std::vector<LintFinding> lint(const Policy& policy) {
  std::vector<LintFinding> found;
  const std::vector<ListedRule>& rules = policy.rules();
  const DeadRules dead(rules, policy);
  for (const ListedRule& rule : rules) {
    if (rule.is_built_in()) continue;
    if (auto broad = too_broad(rule, policy.places())) found.push_back(std::move(*broad));
    if (const auto reason = dead.reason(rule)) {
      found.push_back({Severity::warning, rule.origin, format("{} {}", key_of(rule), *reason)});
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

}  // namespace toolgate
