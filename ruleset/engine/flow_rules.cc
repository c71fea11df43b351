#include "ruleset/engine/flow_rules.h"

#include <algorithm>

#include "base/text.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

bool is_among_globs(std::string_view globs, std::string_view name) {
  bool is_named = false;
  for (const std::string_view glob : split(globs, ' ')) {
    if (glob.starts_with('!') && glob_matches(glob.substr(1), name)) return false;
    is_named = is_named || glob_matches(glob, name);
  }
  return is_named;
}

// In a sandbox the push itself is a call. This is for a line that runs outside.
bool is_git_push(const JudgedEffect& effect) {
  if (effect.kind != EffectKind::exec) return false;
  const std::vector<std::string_view> words = split(effect.target, ' ');
  return words.front() == "git" && std::ranges::count(words, "push") > 0 &&
         std::ranges::count(words, "stash") + std::ranges::count(words, "commit") == 0;
}

bool searches_the_web(const Identity& identity) {
  return identity.source() == Source::host &&
         is_among_globs("*web*search codesearch", ascii_lower(identity.name()));
}

}  // namespace

FlowRules::FlowRules(const std::vector<Layer>& layers, const Servers& servers) : servers_(servers) {
  for (const Layer& layer : layers) {
    for (const auto& file : {layer.trusted, layer.untrusted}) {
      if (file) files_.push_back(file.get());
    }
  }
}

void FlowRules::fill(Settings& settings) const {
  for (const PolicyFile* file : files_) {
    const FlowSettings written = file->flow.settings.value_or(FlowSettings());
    if (written.check > settings.flow.check) settings.flow = written;
    for (const WrittenLimit& each : file->limits) settings.limits.push_back(each.limit);
  }
}

FlowRole FlowRules::role(const Identity& identity, const std::string& server,
                         const Decision& decision) const {
  const bool connects = std::ranges::any_of(decision.effects, reaches_out);
  FlowRole role{connects || searches_the_web(identity),
                connects || std::ranges::any_of(decision.effects, is_git_push)};
  const auto add_lists = [&](const Identity& tool, bool may_be_outward) {
    for (const PolicyFile* file : files_) {
      role.is_untrusted |= matches_tool(file->flow.untrusted, tool);
      role.is_outward |= may_be_outward && matches_tool(file->flow.outward, tool);
    }
    const auto found = servers_.find(tool.origin());
    if (tool.source() != Source::mcp || found == servers_.end() || !found->second.preset) return;
    const Preset& preset = *found->second.preset;
    role.is_untrusted |= is_among_globs(preset.untrusted, tool.name());
    role.is_outward |= may_be_outward && is_among_globs(preset.outward, tool.name());
  };
  add_lists(identity, true);
  if (identity.text() == resource_identity && !server.empty())
    add_lists(Identity(Source::mcp, server, identity.name()), false);
  return role;
}

std::vector<CallLimit> FlowRules::limits_on(const Identity& identity) const {
  // What a sandbox does by itself is counted only by name.
  const bool is_gates_own = identity.source() == Source::host && identity.origin().empty();
  std::vector<CallLimit> found;
  for (const PolicyFile* file : files_) {
    for (const auto& [tools, limit] : file->limits) {
      const auto names_it = [&](const Pattern& one) {
        return one.text.starts_with("host::") && matches_tool({one}, identity);
      };
      if (!matches_tool(tools, identity) || (is_gates_own && std::ranges::none_of(tools, names_it)))
        continue;
      const auto twin = std::ranges::find(found, limit.key(), &CallLimit::key);
      if (twin == found.end()) {
        found.push_back(limit);
      } else if (limit.verdict > twin->verdict) {
        *twin = limit;
      }
    }
  }
  return found;
}

std::vector<std::pair<std::string_view, ListedRule>> FlowRules::patterns() const {
  std::vector<std::pair<std::string_view, ListedRule>> all;
  for (const PolicyFile* file : files_) {
    const auto add = [&](std::string_view key, const std::vector<Pattern>& patterns) {
      for (const Pattern& pattern : patterns) {
        ListedRule& rule = all.emplace_back(key, ListedRule()).second;
        rule.kind = EffectKind::tool;
        rule.verdict = Verdict::ask;
        rule.pattern = pattern.text;
        rule.read_from = pattern.read_from;
        rule.negated = pattern.negated;
        rule.origin = {RuleRef::Kind::written, file->name, pattern.line};
      }
    };
    add("flow.untrusted", file->flow.untrusted);
    add("flow.outward", file->flow.outward);
    for (const WrittenLimit& each : file->limits) add("limit.tool", each.tools);
  }
  return all;
}

}  // namespace toolgate::inline ruleset
