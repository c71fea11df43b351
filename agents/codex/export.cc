// Codex's rules, which only know the first words of a command, and its sandbox's settings.
#include <algorithm>
#include <set>

#include "agents/adapter.h"
#include "agents/rules/projection.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

// The words that every command of the rule starts with. Empty if its program is not fixed.
std::vector<std::string> codex_prefix(const Pattern& pattern) {
  std::vector<std::string> words;
  for (const Step& step : pattern.steps) {
    // An option may stand anywhere, and Codex does not know that `~` is home.
    if (step.kind != Step::Kind::name || step.text.starts_with('-') || step.text.starts_with('~'))
      break;
    words.push_back(step.text);
  }
  return words;
}

std::string codex_rule(const ProjectedRule& rule, const std::vector<std::string>& words) {
  std::vector<std::string> quoted = mapped(words, toml_string);
  if (const std::string_view program = base_name(words.front()); program != words.front())
    quoted.front() = format("[{}, {}]", quoted.front(), toml_string(program));
  return format("prefix_rule(pattern = [{}], decision = \"{}\")\n", join(quoted, ", "),
                rule.verdict == Verdict::ask ? "prompt" : "forbidden");
}

std::string codex_rules(Projection& projection) {
  std::string text = "# Exported by toolgate.\n";
  std::set<std::string> seen;
  for (const ProjectedRule& rule : projection.rules(EffectKind::exec)) {
    if (rule.allows()) {
      projection.lose(rule, "is left out: to Codex, allow means to run outside its sandbox");
      continue;
    }
    const std::vector<std::string> words = codex_prefix(rule.pattern);
    if (words.empty()) {
      projection.loosen(rule.origin.text(),
                        rule.shown + " is left out: a rule must name its program");
      continue;
    }
    if (words.size() < rule.pattern.steps.size() || rule.pattern.reach == PathReach::entry)
      projection.lose(rule, format("widens to all of \"{}\"", cut(join(words, " "), 120)));
    if (const auto [line, is_new] = seen.insert(codex_rule(rule, words)); is_new) text += *line;
  }
  return text;
}

bool is_held_by_sandbox(EffectKind kind) {
  return kind == EffectKind::write || kind == EffectKind::remove || kind == EffectKind::net;
}

void report_codex_losses(Projection& projection) {
  for (const EffectKind kind : {EffectKind::tool, EffectKind::read, EffectKind::write,
                                EffectKind::remove, EffectKind::net}) {
    const bool is_sandboxed = is_held_by_sandbox(kind);
    for (const ProjectedRule& rule : projection.rules(kind)) {
      if (rule.origin.is_built_in() || (is_sandboxed && rule.verdict == Verdict::ask)) continue;
      if (rule.allows()) {
        if (is_sandboxed)
          projection.lose(rule, "is left out: the sandbox is read-only and offline");
      } else {
        projection.loosen(
            rule.origin.text(),
            rule.shown + (is_sandboxed ? " only asks, as leaving the sandbox does"
                                       : " is left out: Codex's rules are about commands"));
      }
    }
  }
  for (std::size_t at = 0; at < effect_kind_count; ++at) {
    const auto kind = static_cast<EffectKind>(at);
    const auto verdict = projection.written_default(kind);
    if (verdict == Verdict::deny || (verdict && !is_held_by_sandbox(kind))) {
      projection.loosen(projection.origin_of_default(kind).text(),
                        format("{}.default = {} is left out", section_of(kind), name_of(*verdict)));
    }
  }
  projection.loosen(built_in_rule.text(),
                    "commands can read every file, credential stores too, and a write that is "
                    "always denied only asks");
  projection.loosen(
      "",
      "a command that does not start with a rule's words runs unasked, in the read-only sandbox");
}

}  // namespace

ExportedPolicy export_codex(Projection& projection) {
  std::string rules = codex_rules(projection);
  report_codex_losses(projection);
  // In a sandbox that may write the project, protected paths and the policy would be open too.
  std::string config = "sandbox_mode = \"read-only\"\napproval_policy = \"on-request\"\n";
  if (projection.verdict_on("web_search") != Verdict::allow)
    config += "web_search = \"disabled\"\n";
  return {.parts = {{"rules", ".codex/rules/toolgate.rules", std::move(rules)},
                    {"config", ".codex/config.toml", std::move(config)}},
          .has_comments = true};
}

}  // namespace toolgate::agents
