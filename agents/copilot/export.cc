// Copilot CLI's settings, which can deny hosts, and its flags, which can deny programs.
#include <set>

#include "agents/adapter.h"
#include "agents/rules/projection.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// Empty if the rule's program is not fixed.
std::string copilots_denial(const ProjectedRule& rule) {
  const Steps& steps = rule.pattern.steps;
  if (steps.empty() || !is_plain_name(steps.front(), "._-")) return "";
  return format("--deny-tool=shell({}:*)", steps.front().text);
}

void add_denied_urls(const ProjectedRule& rule, std::set<std::string>& urls) {
  const std::string& text = rule.pattern.text;
  for (const std::string_view scheme : {"http", "https"})
    urls.insert(json_quote(format("{}://{}", scheme, text.substr(0, text.find('/')))));
}

}  // namespace

ExportedPolicy export_copilot(Projection& projection) {
  std::set<std::string> urls;
  std::set<std::string> flags;
  for (std::size_t at = 0; at < effect_kind_count; ++at) {
    const auto kind = static_cast<EffectKind>(at);
    for (const ProjectedRule& rule : projection.rules(kind)) {
      const bool denies = rule.verdict == Verdict::deny;
      const std::string flag = denies && kind == EffectKind::exec ? copilots_denial(rule) : "";
      if (rule.allows()) {
        if (!rule.origin.is_built_in()) projection.lose(rule, "is left out, so Copilot CLI asks");
      } else if (denies && kind == EffectKind::net) {
        add_denied_urls(rule, urls);
      } else if (!flag.empty()) {
        flags.insert(flag);
        if (rule.pattern.steps.size() > 1) projection.lose(rule, "widens to all of its program");
      } else if (!rule.origin.is_built_in()) {
        projection.loosen(
            rule.origin.text(),
            rule.shown + " is left out: Copilot CLI can deny only hosts and programs");
      }
    }
    if (projection.written_default(kind) == Verdict::deny) {
      projection.loosen(projection.origin_of_default(kind).text(),
                        format("{}.default = deny is left out", section_of(kind)));
    }
  }
  projection.loosen(built_in_rule.text(),
                    "credential stores and protected files only ask, at most");
  const std::string settings =
      format("{{\n  \"deniedUrls\": {}\n}}\n", json_block('[', {urls.begin(), urls.end()}, 1));
  return {
      .parts = {{"settings", "~/.copilot/settings.json", settings},
                {"flags", "its command line", shell_words({flags.begin(), flags.end()}) + '\n'}}};
}

}  // namespace toolgate::agents
