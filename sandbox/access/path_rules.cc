#include "sandbox/access/path_rules.h"

#include <algorithm>

#include "base/digest.h"
#include "base/os/files.h"
#include "ruleset/engine/guards.h"

namespace toolgate::sandbox {

PathRules::PathRules(const Policy& policy, const ServerSettings* server,
                     std::shared_ptr<const RuleIndexes> indexes)
    : policy_(policy),
      server_(server),
      own_paths_(policy.places().git_folders),
      indexes_(indexes ? std::move(indexes)
                       : std::make_shared<RuleIndexes>(index_path_rules(policy))) {
  if (!policy.places().project.empty()) own_paths_.push_back(policy.places().project);
  if (server != nullptr) {
    own_paths_.insert(own_paths_.end(), server->named_paths.begin(), server->named_paths.end());
    for (const auto& [tool, kinds] : server->effects)
      tool_effects_.insert(kinds.begin(), kinds.end());
  }
  for (const std::string& name : std::set<std::string>{"", server == nullptr ? "" : server->name}) {
    if (const auto index = indexes_->find(name); index != indexes_->end())
      own_indexes_.push_back(&index->second);
  }
}

Stance PathRules::stance(const std::string& path, FileKind kind) const {
  return {opening(EffectKind::read, path, kind), opening(EffectKind::write, path, kind)};
}

JudgedEffect PathRules::judge(EffectKind effect, const std::string& path, FileKind kind) const {
  if (kind != FileKind::folder) return judge_entry(effect, path, kind);
  // A name that nothing but a bare `*` matches.
  return judge_entry(effect, join_path(path, "\x01"), FileKind::file);
}

JudgedEffect PathRules::judge_entry(EffectKind effect, const std::string& path,
                                    FileKind kind) const {
  return policy_.judge_path(effect, path, kind,
                            server_ == nullptr ? std::string_view() : server_->name);
}

// The kernel lets whoever may write in a folder delete in it, and nobody else.
bool PathRules::asks_per_call(EffectKind effect) const {
  return tool_effects_.contains(effect) ||
         (effect == EffectKind::write && tool_effects_.contains(EffectKind::remove));
}

bool PathRules::is_own(const std::string& path) const {
  const auto holds = [&](const std::string& own) { return is_within(path, own); };
  return std::ranges::any_of(own_paths_, holds) ||
         (server_ == nullptr && std::ranges::any_of(policy_.places().worktrees, holds));
}

std::string PathRules::digest() const {
  std::string text = format("{} {} {}", server_ != nullptr, asks_per_call(EffectKind::read),
                            asks_per_call(EffectKind::write));
  for (const std::string& path : own_paths_) {
    text.append(path).append(
        {'\0', static_cast<char>(opening(EffectKind::read, path, FileKind::folder))});
  }
  for (const std::string& folder : policy_.nearby_folders()) text.append(folder).push_back('\0');
  for (const RuleIndex* index : own_indexes_) text += index->digest;
  return sha256({text});
}

Opening PathRules::opening(EffectKind effect, const std::string& path, FileKind kind) const {
  const JudgedEffect judged = judge(effect, path, kind);
  if (judged.verdict == Verdict::allow) return Opening::open;
  if (judged.rule.is_built_in()) {
    return is_shipped_setting(judged) && is_own(packages_folder_of(judged.target))
               ? opening(effect, packages_folder_of(judged.target), FileKind::folder)
               : Opening::guarded;
  }
  const bool is_unspoken = judged.rule.is_unspoken();
  const bool commands_may = server_ == nullptr && effect == EffectKind::write;
  const bool is_given = server_ != nullptr && effect == EffectKind::read;
  if (judged.verdict == Verdict::ask && is_own(path) &&
      (asks_per_call(effect) || (is_unspoken && (commands_may || is_given)))) {
    return Opening::open;
  }
  if (is_unspoken) return Opening::unspoken;
  if (judged.cause.empty()) return Opening::closed_by_default;
  return judged.verdict == Verdict::ask ? Opening::asked_by_rule : Opening::closed_by_rule;
}

SharedRules shared_rules(std::shared_ptr<const Policy> policy, const std::string& server) {
  // A gate's servers start one after the other, from the same policy.
  thread_local std::weak_ptr<const Policy> last_policy;
  thread_local std::weak_ptr<const RuleIndexes> last_indexes;
  auto indexes = last_policy.lock() == policy ? last_indexes.lock() : nullptr;
  if (!indexes) indexes = std::make_shared<RuleIndexes>(index_path_rules(*policy));
  last_policy = policy;
  last_indexes = indexes;
  const auto* rules = new PathRules(*policy, policy->settings().server(server), indexes);
  return {rules, [policy = std::move(policy)](const PathRules* ended) { delete ended; }};
}

}  // namespace toolgate::sandbox
