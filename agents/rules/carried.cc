#include "agents/rules/carried.h"

#include <algorithm>
#include <ranges>

#include "agents/adapter.h"
#include "agents/rules/draft.h"
#include "agents/rules/text_rules.h"
#include "agents/wiring/wiring_journal.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::agents {
namespace {

bool is_everything(std::string_view pattern) {
  return pattern == "/" || pattern == "*";
}

// The gate's tools that stand in for an agent's own.
std::vector<std::string> tools_for(EffectKind kind) {
  if (kind == EffectKind::exec) return shell_tool_patterns();
  if (kind == EffectKind::read) return {"builtin::read", "builtin::grep"};
  if (kind == EffectKind::write) return {"builtin::write", "builtin::edit"};
  return {kind == EffectKind::remove ? "builtin::delete" : "builtin::fetch"};
}

// One file on its way to a layer.
class Carrier {
 public:
  // With `is_hosted` the gate's tools replace the agent's, so that all its rules go over.
  Carrier(Agent agent, bool is_hosted)
      : agent_(agent), is_hosted_(is_hosted), is_rewritten_(adapter_of(agent).shell.is_rewritten) {}

  Result<std::shared_ptr<const PolicyFile>> carry(ImportedFile file, std::string_view text) {
    name_ = file.name;
    file.keeps = std::bind_front(&Carrier::keeps, this);
    const auto imported = import_rules(agent_, file, text);
    TOOLGATE_CHECK(imported);
    if (!unreadable_.empty()) return fail("{}", unreadable_);
    const auto parsed = parse_policy(name_, imported->text);
    TOOLGATE_CHECK(parsed);
    auto layer = std::make_shared<PolicyFile>(**parsed);
    for (RuleList& list : layer->lists) place(list);
    turn_defaults_into_lists(*layer);
    // An allow only matters as an exception to a default.
    std::erase_if(layer->lists, [&](const RuleList& list) {
      return list.verdict == Verdict::allow &&
             std::ranges::count(layer->defaults, list.kinds.front(), &WrittenDefault::kind) == 0;
    });
    return layer;
  }

  CarriedRules rules;

 private:
  bool keeps(const ForeignRule& rule) {
    if (rule.line == 0 || !rule.agent.empty() || !is_taken_over(rule))
      return rule.verdict == Verdict::allow && rule.agent.empty() && rule.kind == EffectKind::read;
    if (rule.verdict == Verdict::allow) return true;
    const std::string shown = visible(
        format("{}:{}: {} {}", name_, rule.line, name_of(rule.verdict), cut(rule.shown, 200)));
    const Bounds& bounds = rule.bounds;
    if (bounds.is_for_whole_tool) {
      // The agent's own tool still meets it. A deny may have exceptions that a rewritten line
      // misses.
      const bool is_needed =
          is_hosted_ || (rule.kind == EffectKind::exec && rule.verdict == Verdict::deny);
      if (!bounds.is_total || !is_needed) return false;
    } else if (!is_hosted_ && std::ranges::any_of(bounds.wide, is_everything)) {
      if (rule.kind == EffectKind::exec) unreadable_ = shown + ": a policy cannot say that";
      add_once(rules.lost, shown + " does not hold for commands, since a policy cannot say it");
      return false;
    }
    add_once(rules.held, shown);
    for (const std::string& pattern : bounds.wide) lines_.emplace(pattern, rule.line);
    return true;
  }

  bool is_taken_over(const ForeignRule& rule) const {
    if (rule.kind == EffectKind::exec) return is_hosted_ || is_rewritten_;
    if (rule.kind != EffectKind::tool) return true;
    const auto is_of_server = [](const std::string& pattern) {
      return pattern.starts_with("mcp:");
    };
    // The lists of servers and tools in its settings hold whatever the mark.
    return adapter_of(agent_).rules.yields_to_trusted_servers && name_.ends_with(".toml") &&
           std::ranges::any_of(rule.bounds.wide, is_of_server);
  }

  static void add_once(std::vector<std::string>& lines, std::string line) {
    if (lines.empty() || lines.back() != line) lines.push_back(std::move(line));
  }

  // A rule on all that a tool does is one on the tool, and not on each act of a command.
  void place(RuleList& list) {
    for (Pattern& pattern : list.patterns) {
      const auto line = lines_.find(pattern.text);
      pattern.line = line == lines_.end() ? 0 : line->second;
    }
    if (list.reason.empty()) list.reason = format("a rule of {}'s own", agent_names[agent_]);
    const auto total = std::ranges::find_if(list.patterns, is_everything, &Pattern::text);
    if (list.verdict == Verdict::allow || list.kinds.front() == EffectKind::tool ||
        total == list.patterns.end() || total->negated)
      return;
    RuleList& on_tools = added_.emplace_back(list);
    on_tools.kinds = {EffectKind::tool};
    on_tools.patterns.clear();
    for (const std::string& tool : tools_for(list.kinds.front()))
      on_tools.patterns.emplace_back(parse_pattern(EffectKind::tool, tool).value()).line =
          total->line;
    list.patterns.erase(total);
  }

  // A default would lose to the starter's allows.
  void turn_defaults_into_lists(PolicyFile& layer) {
    for (WrittenDefault& written : layer.defaults) written.line = 0;
    std::erase_if(layer.defaults, [&](const WrittenDefault& written) {
      const EffectKind kind = written.kind;
      if (kind == EffectKind::exec || kind == EffectKind::read) return false;
      if (kind == EffectKind::tool) return true;
      RuleList rest{.kinds = {kind},
                    .verdict = written.verdict,
                    .patterns = {parse_pattern(kind, kind == EffectKind::net ? "*" : "/").value()},
                    .reason = format("no rule of {}'s own allows it", agent_names[agent_])};
      for (const RuleList& list : layer.lists) {
        if (list.kinds.front() != kind || list.verdict >= written.verdict) continue;
        for (const Pattern& pattern : list.patterns) {
          if (!pattern.negated) rest.patterns.emplace_back(pattern).negated = true;
        }
      }
      added_.push_back(std::move(rest));
      return true;
    });
    std::ranges::move(added_, std::back_inserter(layer.lists));
    std::erase_if(layer.lists, [](const RuleList& list) {
      return std::ranges::all_of(list.patterns, &Pattern::negated);
    });
  }

  Agent agent_;
  bool is_hosted_;
  bool is_rewritten_;
  std::string name_;
  std::string unreadable_;
  std::map<std::string, std::uint32_t> lines_;  // By pattern.
  std::vector<RuleList> added_;
};

bool turns_tools_off(const WiringChange& change, Agent agent) {
  return change.client == agent_names[agent] && change.summary == host_mode_summary;
}

// The changes by which init has turned the agent's own tools off. They are no rules of the user's.
std::vector<WiringChange> host_mode_changes(Agent agent, const state::Workspace& workspace) {
  std::vector<WiringChange> changes;
  const auto left_on = turn_own_tools_off(agent, workspace);
  if (!left_on || *left_on) return changes;
  for (const auto& [path, file] : WiringJournal::look(workspace).value_or(WiringRecord()).files) {
    for (const WiringChange& change : file.changes) {
      if (turns_tools_off(change, agent)) changes.push_back(change);
    }
  }
  return changes;
}

std::string as_the_user_wrote(std::string text, const std::string& path,
                              const std::vector<WiringChange>& changes) {
  for (const WiringChange& change : std::views::reverse(changes)) {
    if (change.file != path) continue;
    if (auto taken = without_change(text, change)) text = std::move(taken->text);
  }
  return text;
}

std::string shown_name(const std::string& path, const state::Workspace& workspace) {
  const std::string& home = workspace.folders.home;
  if (is_within(path, workspace.project.root)) return relative_path(path, workspace.project.root);
  return is_within(path, home) ? "~/" + relative_path(path, home) : path;
}

// A blank file is no JSON, but agents take it.
Result<std::shared_ptr<const PolicyFile>> carry_text(Carrier& carrier, ImportedFile file,
                                                     const std::string& text) {
  if (without_spaces_around(text).empty()) return parse_policy(file.name, "");
  return carrier.carry(std::move(file), text);
}

}  // namespace

std::vector<state::PolicyLocation> carried_locations(const state::Workspace& workspace) {
  std::vector<state::PolicyLocation> locations;
  const auto agent = agent_names.find(workspace.options.agent);
  if (!agent || !path_exists(workspace.folders.launcher())) return locations;
  const std::vector<WiringChange> changes = host_mode_changes(*agent, workspace);
  for (const ImportedFile& file : adapter_of(*agent).rules.files(workspace)) {
    const auto parse = [agent = *agent, file, changes](std::string name, std::string_view text) {
      Carrier carrier(agent, !changes.empty());
      return carry_text(carrier, {std::move(name), file.is_users_own},
                        as_the_user_wrote(std::string(text), file.name, changes));
    };
    locations.push_back({.kind = LayerKind::user,
                         .path = file.name,
                         .name = shown_name(file.name, workspace),
                         .anchor = workspace.project.root,
                         .only_tightens = true,
                         .role = state::PolicyLocation::Role::carried,
                         .parse = parse,
                         // Otherwise the agent's own tools are off, and nothing holds its rules.
                         .may_be_broken = changes.empty()});
  }
  return locations;
}

std::string why_rules_are_lost(const state::LivePolicy& policy) {
  for (const state::PolicySource& source : policy.sources()) {
    if (source.location().role == state::PolicyLocation::Role::carried && !source.problem().empty())
      return format("a rewritten command would get past its own rules ({})", source.problem());
  }
  return "";
}

CarriedRules carried_rules(Agent agent, const state::Workspace& workspace, bool will_be_hosted) {
  CarriedRules all;
  const std::vector<WiringChange> changes = host_mode_changes(agent, workspace);
  for (const ImportedFile& file : adapter_of(agent).rules.files(workspace)) {
    Carrier carrier(agent, will_be_hosted || !changes.empty());
    const auto layer = carry_text(
        carrier, {shown_name(file.name, workspace), file.is_users_own},
        as_the_user_wrote(text_or_empty(file.name, max_policy_bytes), file.name, changes));
    if (!layer) {
      all.lost.push_back("the gate cannot carry the rules of a file over: " +
                         layer.error().message);
      continue;
    }
    std::ranges::move(carrier.rules.held, std::back_inserter(all.held));
    std::ranges::move(carrier.rules.lost, std::back_inserter(all.lost));
  }
  return all;
}

std::vector<std::string> files_in(const std::string& folder, std::string_view ending) {
  std::vector<std::string> paths;
  for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
    if (entry.name.ends_with(ending)) paths.push_back(join_path(folder, entry.name));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace toolgate::agents
