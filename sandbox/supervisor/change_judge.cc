#include "sandbox/supervisor/change_judge.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"

namespace toolgate::sandbox {
namespace {

Objection objection_to(const Entry& entry, JudgedEffect effect) {
  return {.effect = std::move(effect),
          .is_folder = entry.kind == FileKind::folder,
          .is_new = entry.is_new,
          .is_temporary = entry.is_temporary};
}

}  // namespace

std::vector<std::string> principals_of(const std::string& path) {
  const std::string folder = parent_path(path);
  const std::string_view name = base_name(path);
  std::vector<std::string> found;
  for (std::size_t end = 1; (end = name.find_first_of(".-_~", end)) < name.size(); ++end) {
    found.push_back(join_path(folder, name.substr(0, end)));
    if (name.starts_with('.') && end > 1)
      found.push_back(join_path(folder, name.substr(1, end - 1)));
  }
  return found;
}

void ChangeJudge::adopt(SharedRules rules) {
  rules_ = std::move(rules);
  closed_tails_.reset();
}

void ChangeJudge::writing(const Entry& entry, Objections& found) {
  ignored_.note_write(entry.path);
  if (auto effect = against_writing(entry))
    found.push_back(objection_to(entry, std::move(*effect)));
}

std::optional<JudgedEffect> ChangeJudge::against_writing(const Entry& entry) const {
  JudgedEffect effect = rules_->judge_entry(EffectKind::write, entry.path, entry.kind);
  if (is_shipped_setting(effect) && rules_->is_own(entry.path))
    effect = rules_->judge(EffectKind::write, packages_folder_of(entry.path), FileKind::folder);
  effect.target = entry.path;
  if (effect.verdict == Verdict::allow) return std::nullopt;
  if (effect.rule.is_built_in()) {
    if (effect.verdict == Verdict::ask && is_inert_in_git(entry.path, entry.kind))
      return std::nullopt;
    return effect;
  }
  if (entry.is_made && (effect.verdict == Verdict::ask || effect.is_by_default()))
    return std::nullopt;
  if (!effect.is_by_default()) return effect;
  const bool is_widened = std::ranges::any_of(
      plan_.widened, [&](const std::string& folder) { return is_within(entry.path, folder); });
  // A server whose tools are mapped was asked about on its call.
  const bool is_free_in_own =
      rules_->server() == nullptr || rules_->asks_per_call(EffectKind::write);
  if (effect.rule.is_unspoken() && (is_widened || (is_free_in_own && rules_->is_own(entry.path))))
    return std::nullopt;
  // A draft's name is seldom the same twice, so it asks once it gets its real one.
  if (effect.rule.is_unspoken() && rules_->server() != nullptr && entry.is_new &&
      entry.kind == FileKind::file && entry.path.ends_with(".tmp"))
    return std::nullopt;
  if (is_widened && entry.is_new && is_beside_allowed(entry)) return std::nullopt;
  return effect;
}

// A rule for one file is of no use unless programs can save that file as they do.
bool ChangeJudge::is_beside_allowed(const Entry& entry) const {
  const auto is_allowed = [this](const std::string& path) {
    return rules_->judge_entry(EffectKind::write, path, FileKind::file).verdict == Verdict::allow;
  };
  const auto leads_to_match = [&](const ListedRule& rule) {
    return rule.kind == EffectKind::write && rule.loosens() && !rule.start.empty() &&
           (is_within(rule.start, entry.path) ||
            (rule.has_wildcard && is_within(entry.path, rule.start)));
  };
  if (entry.kind == FileKind::folder && std::ranges::any_of(rules_->rules(), leads_to_match))
    return true;
  return entry.is_temporary || std::ranges::any_of(principals_of(entry.path), is_allowed);
}

void ChangeJudge::removing(const Entry& entry, Objections& found) {
  if (base_name(entry.path) == ".git") former_work_trees_.insert(parent_path(entry.path));
  if (entry.is_made) return;
  JudgedEffect effect = rules_->judge_entry(EffectKind::remove, entry.path, entry.kind);
  if (effect.verdict == Verdict::deny && is_work_tree(parent_path(entry.path))) {
    ask_about_other_policy(effect, rules_->policy().places());
    if (effect.verdict == Verdict::ask) {
      found.push_back({.effect = std::move(effect), .is_of_work_tree = true});
      return;
    }
  }

  const bool is_protected = effect.rule.is_built_in() && effect.verdict == Verdict::ask;
  if (is_protected && may_leave_git(entry.path, entry.kind, rules_->policy().places())) return;
  const bool is_allowed = effect.verdict == Verdict::allow;
  const bool is_guarded = effect.rule.is_built_in() && !is_shipped_setting(effect);
  if (is_guarded || (!is_allowed && !effect.rule.is_built_in() && !effect.rule.is_unspoken() &&
                     !(effect.is_by_default() && escapes_default(entry))))
    found.push_back(objection_to(entry, std::move(effect)));
  // What may not be overwritten may not be deleted either.
  auto write = is_guarded ? std::nullopt : against_writing(entry);
  if (write && !(is_allowed && write->is_by_default()))
    found.push_back(objection_to(entry, std::move(*write)));
}

bool ChangeJudge::is_work_tree(const std::string& folder) const {
  return former_work_trees_.contains(folder) ||
         disk().kind_of(join_path(folder, ".git")) != FileKind::missing;
}

// A written `delete.default` is about the user's work, and not what builds and git keep for
// themselves.
bool ChangeJudge::escapes_default(const Entry& entry) {
  const Places& places = rules_->policy().places();
  const auto holds = [&](const std::string& folder) { return is_within(entry.path, folder); };
  if (entry.kind == FileKind::folder || entry.path.contains("/.git/") ||
      std::ranges::any_of(places.git_folders, holds))
    return true;
  if (holds(places.project)) return ignored_.has(entry.path, places.project);
  const auto worktree = std::ranges::find_if(places.worktrees, holds);
  return worktree != places.worktrees.end() && ignored_.has(entry.path, *worktree);
}

void ChangeJudge::reading(const Entry& entry, const std::string& as, Objections& found) const {
  if (entry.is_made || entry.kind == FileKind::symlink) return;
  JudgedEffect effect = rules_->judge_entry(EffectKind::read, entry.path, entry.kind);
  if (effect.verdict == Verdict::allow || effect.is_by_default()) return;
  if (!as.empty() &&
      rules_->judge_entry(EffectKind::read, as, entry.kind).verdict >= effect.verdict)
    return;
  found.push_back(objection_to(entry, std::move(effect)));
}

void ChangeJudge::leading_on(const std::string& path, const std::string& target,
                             Objections& found) {
  for (const std::string& tail : closed_tails()) {
    const Entry below{.path = join_path(path, tail), .is_new = true};
    auto effect = against_writing(below);
    if (!effect || effect->is_by_default()) continue;
    // One that stays in its folder may lead only to what the same rule closes.
    const auto there =
        against_writing({.path = join_path(join_path(parent_path(path), target), tail)});
    if (!target.contains('/') && !target.starts_with('.') && there && there->cause == effect->cause)
      continue;
    found.push_back(objection_to(below, std::move(*effect)));
    return;
  }
}

// The ends of the patterns that close a name only below certain folders.
const std::set<std::string>& ChangeJudge::closed_tails() {
  if (closed_tails_) return *closed_tails_;
  std::set<std::string>& tails = closed_tails_.emplace();
  for (const ListedRule& rule : rules_->rules()) {
    if (rule.kind != EffectKind::write || rule.verdict == Verdict::allow || rule.negated) continue;
    std::vector<std::string_view> names = path_names(rule.pattern);
    std::erase(names, "**");
    for (std::size_t first = 1; first < names.size(); ++first)
      tails.insert(replace_all(join(std::span(names).subspan(first), "/"), "*", "x"));
  }
  const std::string anywhere = join_path(rules_->policy().places().working_folder, "\x01");
  std::erase_if(tails, [&](const std::string& tail) {
    return !rules_->judge_entry(EffectKind::write, join_path(anywhere, tail), FileKind::file)
                .cause.empty();
  });
  return tails;
}

bool ChangeJudge::may_show(const std::string& path) const {
  const JudgedEffect read = rules_->judge_entry(EffectKind::read, path, FileKind::file);
  return read.verdict == Verdict::allow || read.rule.is_unspoken();
}

}  // namespace toolgate::sandbox
