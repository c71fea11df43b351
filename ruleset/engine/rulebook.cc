#include "ruleset/engine/rulebook.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/weighing.h"
#include "ruleset/shell/prefix.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_command_shown = 1000;

std::string cause_of(const Rule& rule) {
  const RuleList& list = *rule.list->written;
  std::string cause = rule.pattern->text;
  if (!list.when.empty()) cause += format(" when {}", describe(list.when));
  if (!list.approvers.empty()) cause += format(" by {}", join(list.approvers, " or "));
  return cause;
}

// Names every rule that asks, so that a grant given under one does not answer another.
std::string cause_of(const RulePool& pool, std::span<const RuleId> matches, Verdict verdict) {
  if (verdict == Verdict::allow) return "";
  std::set<std::string> causes;
  for (const RuleId id : matches) {
    if (pool[id].verdict() == verdict) causes.insert(cause_of(pool[id]));
  }
  return join(causes, ", ");
}

std::string reason_of(const Rule& rule, EffectKind kind) {
  const RuleList& list = *rule.list->written;
  if (!list.reason.empty()) return list.reason;
  std::string reason;
  reason.reserve(rule.pattern->text.size() + 32);
  reason.append("matches ").append(section_of(kind)).append(".").append(name_of(list.verdict));
  reason.append(" \"");
  if (const std::string& written = rule.pattern->read_from; !written.empty())
    reason.append(written).append("\", read as \"");
  reason.append(rule.pattern->text).append("\"");
  if (!list.when.empty()) reason.append(" when ").append(describe(list.when));
  return reason;
}

std::string reason_of(const WrittenDefault& written) {
  const std::string& server = written.scope.server;
  std::string key = server.empty() ? "" : format("servers.{}.", server);
  if (server.empty() || written.kind != EffectKind::tool) {
    key.append(section_of(written.kind)).append(".");
  }
  return format("no rule matches, and {}default is {}", key, name_of(written.verdict));
}

std::string_view built_in_reason(EffectKind kind, Verdict verdict) {
  if (kind != EffectKind::read) return "no rule matches";
  return verdict == Verdict::allow ? "no rule matches, and it is inside the project"
                                   : "no rule matches, and it is outside the project";
}

bool is_built_in(Trust trust) {
  return trust == Trust::built_in;
}

// For a path in a worktree that an agent keeps in its protected folder: the same path in the
// project. Otherwise empty.
std::string twin_in_project(std::string_view path, const std::string& project) {
  if (!is_within(path, project)) return "";
  for (const AgentFacts& agent : all_agent_facts()) {
    const std::string_view folder = agent.worktrees;
    if (folder.empty()) continue;
    const std::size_t start = path.find(folder, project.size());
    const std::size_t rest = start < path.size() ? path.find('/', start + folder.size()) : start;
    if (rest < path.size()) return std::string(path.substr(0, start)).append(path.substr(rest));
  }
  return "";
}

// A guard that would hold for all in such a worktree. Its twin meets those that it should.
bool is_on_agents_folder(const Rule& rule) {
  return is_built_in(rule.list->trust) && rule.pattern->start == PathStart::floating;
}

// A pattern such as *.pem is no more about a Python environment's packages than about the system's.
bool is_on_installed_file(const Rule& rule, EffectKind kind, std::string_view path) {
  if (kind != EffectKind::read || rule.pattern->start != PathStart::floating || rule.grants() ||
      rule.pattern->negated || !rule.pattern->text.starts_with("*."))
    return false;
  const std::size_t library = path.find("/lib/python");
  return library != std::string_view::npos && path.substr(library).contains("/site-packages/");
}

}  // namespace

Rulebook::Rulebook(const PolicyInputs& inputs, const Filesystem& files)
    : places_(inputs.places),
      nearby_folders_(places_.worktrees),
      pool_(inputs, files),
      defaults_{Defaults(inputs, View::trusted), Defaults(inputs, View::current)},
      paths_(pool_, places_, files),
      commands_(pool_, places_.home),
      packages_(inputs, files) {
  for (const std::string& folder : skill_folders(places_)) {
    std::string resolved = resolve_path(files, folder).path;
    if (!is_within(places_.home, resolved)) nearby_folders_.push_back(std::move(resolved));
  }
  for (const auto& [file, layer, trust] : source_files(inputs)) {
    for (const auto& [glob, scope] : file->variables) {
      for (const View view : {View::trusted, View::current}) {
        if (counts_in(view, trust) && scope.takes_in(inputs.agent, inputs.person))
          variables_.at(std::to_underlying(view)).add(glob, 0);
      }
    }
  }
  for (RuleId id = 0; id < pool_.rules().size(); ++id) {
    const EffectKind kind = pool_[id].list->written->kinds.front();
    if (kind == EffectKind::net) index_host(id);
    if (kind == EffectKind::push) branches_.push_back(id);
    if (kind == EffectKind::tool) {
      tools_.attach(tools_.extend(PatternIndex::root, pool_[id].pattern->steps), id);
    }
  }
}

std::vector<RuleId> Rulebook::match(const PatternIndex& index,
                                    std::span<const std::string_view> names, EffectKind kind,
                                    std::string_view server) const {
  std::vector<PatternIndex::Hit> hits;
  index.match(names, hits);
  std::vector<RuleId> matches;
  for (const PatternIndex::Hit hit : hits) {
    if (pool_[hit.value].holds_for(kind, server)) matches.push_back(hit.value);
  }
  pool_.apply_negations(matches);
  return matches;
}

std::vector<RuleId> Rulebook::match_path(EffectKind kind, const PathSubject& path,
                                         std::string_view server) const {
  std::vector<RuleId> all;
  // Each name stands alone: an exception for one must not lift a deny on another.
  const auto add = [&](std::string_view name, bool may_grant) {
    for (std::string held; !name.empty(); name = held) {
      std::vector<RuleId> matches = paths_.match(name, path.kind);
      held = twin_in_project(name, places_.project);
      std::erase_if(matches, [&](RuleId id) {
        const Rule& rule = pool_[id];
        return !rule.holds_for(kind, server) || (!may_grant && rule.grants()) ||
               (!held.empty() && is_on_agents_folder(rule)) ||
               is_on_installed_file(rule, kind, name);
      });
      pool_.apply_negations(matches);
      all.insert(all.end(), matches.begin(), matches.end());
    }
  };
  add(path.resolved, true);
  for (const std::string& spelling : path.spellings) add(spelling, false);
  for (const std::string& folder : places_.git_folders) {
    if (places_.project.empty() || !is_within(path.resolved, folder)) continue;
    add(format("{}/.git{}", places_.project, path.resolved.substr(folder.size())), true);
  }
  for (const std::string& folder : places_.worktrees) {
    if (server.empty() && is_within(path.resolved, folder) &&
        !is_within(path.resolved, places_.project))
      add(places_.project + path.resolved.substr(folder.size()), true);
  }
  std::ranges::sort(all);
  return all;
}

bool Rulebook::is_nearby(std::string_view path) const {
  return !is_within(path, places_.project) &&
         std::ranges::any_of(nearby_folders_, std::bind_front(is_within, path));
}

bool Rulebook::counts_as_project(std::string_view path, const Actor& actor) const {
  const auto holds_path = [&](const std::string& folder) { return is_within(path, folder); };
  return holds_path(places_.project) || std::ranges::any_of(places_.git_folders, holds_path) ||
         std::ranges::any_of(actor.own_paths, holds_path);
}

Rulebook::Finding Rulebook::default_for(View view, EffectKind kind, const Actor& actor,
                                        Verdict built_in) const {
  const Default found = defaults_.at(std::to_underlying(view)).find(kind, actor.server);
  return {.verdict = found.written ? found.written->verdict : built_in, .by_default = found};
}

JudgedEffect Rulebook::explain(EffectKind kind, std::string target, const Finding& finding,
                               std::span<const RuleId> matches) const {
  JudgedEffect effect{.kind = kind, .target = std::move(target), .verdict = finding.verdict};
  effect.cause = cause_of(pool_, matches, finding.verdict);
  effect.names_host =
      kind == EffectKind::net && std::ranges::any_of(matches, [&](RuleId id) {
        return pool_[id].verdict() == finding.verdict &&
               !parts_of_host_pattern(pool_[id].pattern->text).host.starts_with('*');
      });
  effect.names_no_folder = !effect.cause.empty() && std::ranges::none_of(matches, [&](RuleId id) {
    return pool_[id].verdict() == finding.verdict && pool_[id].pattern->text.contains('/');
  });
  if (const Rule* rule = finding.rule) {
    effect.rule = rule->origin();
    effect.reason = reason_of(*rule, kind);
    effect.rememberable = rule->list->written->remember;
  } else if (const WrittenDefault* written = finding.by_default.written) {
    effect.rule = {RuleRef::Kind::written, std::string(finding.by_default.file), written->line};
    effect.reason = reason_of(*written);
  } else {
    effect.reason = built_in_reason(kind, finding.verdict);
  }
  return effect;
}

JudgedEffect Rulebook::judge_tool(const Identity& identity, const ToolUse& use,
                                  const Actor& actor) const {
  constexpr EffectKind kind = EffectKind::tool;
  std::vector<RuleId> matches = match(tools_, names_of(identity), kind, actor.server);
  std::vector<RuleId> openings;  // Might let a call through, given the right arguments.
  const Rule* mistyped = nullptr;
  bool remember = true;
  Approvers approvers;

  std::size_t kept = 0;
  for (const RuleId id : matches) {
    const RuleList& list = *pool_[id].list->written;
    if (!use.arguments && !list.when.empty()) {
      if (list.verdict != Verdict::deny) openings.push_back(id);
      continue;
    }
    const auto fit = evaluate(list.when, list.verdict, use.arguments.value_or(Json()));
    if (!fit) return built_in_effect(kind, identity.text(), Verdict::deny, fit.error().message);
    if (!list.approvers.empty() && (*fit == Fit::holds || *fit == Fit::wrong_type) &&
        std::ranges::count(approvers, list.approvers) == 0)
      approvers.push_back(list.approvers);
    if (*fit == Fit::holds) {
      matches[kept++] = id;
      remember = remember && list.remember;
    } else if (*fit == Fit::wrong_type && list.verdict != Verdict::allow && !mistyped) {
      mistyped = &pool_[id];
    }
  }
  matches.resize(kept);

  const Finding finding = weigh(matches, [&](View view) {
    if (use.unmatched) return Finding{*use.unmatched};
    const Finding usual = default_for(view, kind, actor, Verdict::ask);
    const Rule* opening = strictest(openings, [&](Trust trust) { return counts_in(view, trust); });
    return usual.verdict == Verdict::deny && opening ? Finding{Verdict::ask, opening} : usual;
  });
  JudgedEffect effect = explain(kind, identity.text(), finding, matches);
  effect.rememberable = remember;
  if (mistyped && effect.verdict != Verdict::deny) {
    raise_to_ask(effect, format("an argument has the wrong type for the condition {}",
                                describe(mistyped->list->written->when)));
    effect.rule = mistyped->origin();
  }
  if (effect.verdict == Verdict::ask) effect.approvers = std::move(approvers);
  return tightened_in(actor.folder, std::move(effect), [&](const Rulebook& rules) {
    return rules.judge_tool(identity, use, actor);
  });
}

JudgedEffect Rulebook::judge_path(EffectKind kind, const PathSubject& path,
                                  const Actor& actor) const {
  std::vector<RuleId> matches = match_path(kind, path, actor.server);
  std::erase_if(matches, [&](RuleId id) {
    const Pattern& pattern = *pool_[id].pattern;
    return is_built_in(pool_[id].list->trust) &&
           (pattern.read_from.empty() ? pattern.text : pattern.read_from) == actor.lifted_guard;
  });
  Finding finding = weigh(matches, [&](View view) {
    const bool open = kind == EffectKind::read &&
                      (counts_as_project(path.resolved, actor) ||
                       (actor.server.empty() &&
                        (is_within(path.resolved, actor.logs) || is_nearby(path.resolved))));
    return default_for(view, kind, actor, open ? Verdict::allow : Verdict::ask);
  });
  const Rule* guard = strictest(matches, is_built_in);
  if (guard && guard->verdict() >= finding.verdict) finding = {guard->verdict(), guard};
  JudgedEffect effect = explain(kind, path.resolved, finding, matches);
  if (effect.rule.is_unspoken() && effect.verdict == Verdict::allow && is_nearby(path.resolved))
    effect.reason = "no rule matches, and it is in a worktree of the project or an agent's skills";
  const auto tighten_at = [&](std::string_view name) {
    effect = tightened_in(
        path.kind == FileKind::folder ? name : name.substr(0, name.rfind('/')), std::move(effect),
        [&](const Rulebook& rules) { return rules.judge_path(kind, path, actor); });
  };
  tighten_at(path.resolved);
  for (const std::string& spelling : path.spellings) tighten_at(spelling);
  return effect;
}

JudgedEffect Rulebook::judge_command(const CommandUse& command, const Actor& actor) const {
  constexpr EffectKind kind = EffectKind::exec;
  CommandMatches matches = commands_.match(command);
  const auto computed = std::ranges::find_if(command.words, &ShellArgument::is_computed);
  if (matches.possible && computed != command.words.end() && leaves_to_supervisor(actor)) {
    const CommandUse known{.kind = command.kind, .words = {command.words.begin(), computed}};
    matches.possible = known.words.empty() ? std::nullopt : commands_.match(known).possible;
  }
  bool lacks_sandbox = false;
  Finding finding = weigh(matches.certain, [&](View view) {
    if (command.kind == ProgramKind::needs_no_rule) return Finding{Verdict::allow};
    const Verdict built_in = command.kind == ProgramKind::read_only ? Verdict::allow : Verdict::ask;
    const Finding usual = default_for(view, kind, actor, built_in);
    if (usual.verdict >= built_in || actor.hold.is_sandboxed) return usual;
    lacks_sandbox = true;
    return Finding{built_in};
  });
  if (const Rule* guard = strictest(matches.certain, is_built_in))
    finding = {guard->verdict(), guard};
  JudgedEffect effect =
      explain(kind, cut(show_command(command.words), max_command_shown), finding, matches.certain);
  if (effect.rule.is_unspoken() && effect.verdict == Verdict::allow) {
    effect.reason = command.kind == ProgramKind::read_only ? "no rule matches, and it only reads"
                                                           : "it needs no rule";
  }
  if (effect.rule.is_unspoken() && effect.verdict == Verdict::ask && lacks_sandbox)
    effect.reason = "no rule matches, and exec.default allows only what a sandbox holds";
  if (matches.possible && effect.verdict != Verdict::deny) {
    const Rule& rule = pool_[*matches.possible];
    raise_to_ask(effect, format(R"(it might be or run "{}", from exec.{})", rule.pattern->text,
                                name_of(rule.verdict())));
    effect.rule = rule.origin();
  }
  if (effect.verdict == Verdict::ask && !matches.possible && is_judged_as_push(command, actor)) {
    return built_in_effect(kind, std::move(effect.target), Verdict::allow,
                           "[push] judges what it sends");
  }
  if (effect.verdict == Verdict::ask && effect.rememberable) {
    effect.prefix = grant_prefix(command);
    effect.rememberable = !effect.prefix.empty();
  }
  if (effect.verdict == Verdict::ask) {
    effect.words = mapped(std::span(command.words.begin(), computed), &ShellArgument::text);
    effect.has_more_words = computed != command.words.end();
  }
  return tightened_in(actor.folder, std::move(effect),
                      [&](const Rulebook& rules) { return rules.judge_command(command, actor); });
}

bool Rulebook::leaves_to_supervisor(const Actor& actor) const {
  const auto usual = [&](View view) {
    return default_for(view, EffectKind::exec, actor, Verdict::ask);
  };
  if (!actor.hold.is_supervised || weigh({}, usual).verdict != Verdict::allow) return false;
  const auto package = packages_.around(actor.folder);
  return !package || (package->rules && (*package->rules)->leaves_to_supervisor(actor));
}

bool Rulebook::allows_variable(std::string_view name) const {
  return std::ranges::all_of(variables_, [&](const GlobIndex& listed) {
    std::pmr::vector<std::uint32_t> found;
    listed.match(name, found);
    return !found.empty();
  });
}

std::optional<JudgedEffect> Rulebook::guard_on(EffectKind kind, const PathSubject& path) const {
  const std::vector<RuleId> matches = match_path(kind, path, "");
  const Rule* guard = strictest(matches, is_built_in);
  if (!guard) return std::nullopt;
  return explain(kind, path.resolved, {guard->verdict(), guard}, matches);
}

std::vector<ListedRule> Rulebook::list() const {
  std::vector<ListedRule> listed;
  listed.reserve(pool_.rules().size() * 2);
  for (RuleId id = 0; id < pool_.rules().size(); ++id) {
    const Rule& rule = pool_[id];
    const RuleList& written = *rule.list->written;
    const PathIndex::Start& start = paths_.start_of(id);
    for (const EffectKind kind : written.kinds) {
      listed.push_back({.kind = kind,
                        .verdict = written.verdict,
                        .pattern = rule.pattern->text,
                        .read_from = rule.pattern->read_from,
                        .when = written.when.empty() ? "" : describe(written.when),
                        .origin = rule.origin(),
                        .server = written.scope.server,
                        .negated = rule.pattern->negated,
                        .trusted = rule.list->trust != Trust::untrusted,
                        .spelled_start = start.spelled,
                        .start = start.resolved,
                        .is_floating = is_path(kind) && rule.pattern->start == PathStart::floating,
                        .has_wildcard = start.has_wildcard});
      if (const PathIndex::Start* in_project = paths_.project_start_of(id)) {
        ListedRule twin = listed.back();
        twin.read_from = std::exchange(twin.pattern, "." + twin.pattern);
        twin.spelled_start = in_project->spelled;
        twin.start = in_project->resolved;
        listed.push_back(std::move(twin));
      }
    }
  }
  std::set<const WrittenDefault*> seen;
  for (const View view : {View::trusted, View::current}) {
    for (const auto& [written, file, rank] : defaults_.at(std::to_underlying(view)).in_force()) {
      if (!seen.insert(written).second) continue;
      listed.push_back({.kind = written->kind,
                        .verdict = written->verdict,
                        .origin = {RuleRef::Kind::written, std::string(file), written->line},
                        .server = written->scope.server,
                        .trusted = view == View::trusted});
    }
  }
  return listed;
}

}  // namespace toolgate::inline ruleset
