// What the policy opens of one path to one sandbox. Reading and writing are separate fences.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "ruleset/policy.h"
#include "sandbox/access/rule_index.h"

namespace toolgate::sandbox {

enum class Opening : std::uint8_t {
  open,
  unspoken,           // Only the built-in default asks.
  closed_by_default,  // By a `default` that a layer writes.
  asked_by_rule,
  closed_by_rule,
  guarded,  // By a built-in rule.
};

inline bool is_by_rule(Opening opening) {
  return opening == Opening::asked_by_rule || opening == Opening::closed_by_rule;
}

struct Stance {
  Opening read = Opening::unspoken;
  Opening write = Opening::unspoken;

  bool operator==(const Stance&) const = default;
};

class PathRules {
 public:
  // With no `server` it is for a command. Both must outlive this. `indexes` are the policy's, if
  // they have been made.
  PathRules(const Policy& policy, const ServerSettings* server,
            std::shared_ptr<const RuleIndexes> indexes = nullptr);

  // That of a folder is what a new file in it would get.
  Stance stance(const std::string& path, FileKind kind) const;
  JudgedEffect judge(EffectKind effect, const std::string& path, FileKind kind) const;

  // For a folder, the verdict on its own name.
  JudgedEffect judge_entry(EffectKind effect, const std::string& path, FileKind kind) const;

  // Whether the gate asks on each such call, so that the sandbox has to let an approved one work.
  bool asks_per_call(EffectKind effect) const;

  // The project, and the paths that count as the project for this sandbox.
  const std::vector<std::string>& own_paths() const { return own_paths_; }
  // For a command, the project's other worktrees are its own too.
  bool is_own(const std::string& path) const;

  // The read and write rules that hold for it.
  const std::vector<const RuleIndex*>& indexes() const { return own_indexes_; }
  auto rules() const {
    return own_indexes_ | std::views::transform(&RuleIndex::all) | std::views::join;
  }
  auto opening_rules() const {
    return own_indexes_ | std::views::transform(&RuleIndex::opening) | std::views::join;
  }

  // Equal whenever every stance is.
  std::string digest() const;

  const Policy& policy() const { return policy_; }
  const ServerSettings* server() const { return server_; }

 private:
  Opening opening(EffectKind effect, const std::string& path, FileKind kind) const;

  const Policy& policy_;
  const ServerSettings* server_;
  std::vector<std::string> own_paths_;
  std::shared_ptr<const RuleIndexes> indexes_;
  std::vector<const RuleIndex*> own_indexes_;
  std::set<EffectKind> tool_effects_;
};

// It keeps its policy alive.
using SharedRules = std::shared_ptr<const PathRules>;
SharedRules shared_rules(std::shared_ptr<const Policy> policy, const std::string& server = "");

}  // namespace toolgate::sandbox
