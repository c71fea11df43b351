// Finds what the policy has against one change to a host's file, by the rules that hold for acts.
#pragma once

#include <map>
#include <memory>

#include "sandbox/access/path_rules.h"
#include "sandbox/plan.h"
#include "sandbox/supervisor/git_files.h"
#include "sandbox/supervisor/objection.h"

namespace toolgate::sandbox {

struct Entry {
  std::string path;
  FileKind kind = FileKind::file;  // What it is, or is about to be.
  bool is_made = false;            // By the sandbox.
  bool is_new = false;
  bool is_temporary = false;
};

// Each function appends to `found`.
class ChangeJudge {
 public:
  // The plan must outlive this.
  ChangeJudge(const Plan& plan, SharedRules rules) : plan_(plan), rules_(std::move(rules)) {}

  void adopt(SharedRules rules);
  const PathRules& rules() const { return *rules_; }

  void writing(const Entry& entry, Objections& found);
  void removing(const Entry& entry, Objections& found);
  // For an act that gives its content away: to the program, or under the name `as`.
  void reading(const Entry& entry, const std::string& as, Objections& found) const;
  // A symlink there could lead a closed name below it to any file.
  void leading_on(const std::string& path, const std::string& target, Objections& found);

  bool may_show(const std::string& path) const;

 private:
  std::optional<JudgedEffect> against_writing(const Entry& entry) const;
  bool is_beside_allowed(const Entry& entry) const;
  bool is_work_tree(const std::string& folder) const;
  bool escapes_default(const Entry& entry);
  const std::set<std::string>& closed_tails();

  const Plan& plan_;
  SharedRules rules_;
  std::optional<std::set<std::string>> closed_tails_;
  IgnoredFiles ignored_;
  std::set<std::string> former_work_trees_;  // Their `.git` may go before their other files.
};

}  // namespace toolgate::sandbox
