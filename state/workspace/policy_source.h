// One policy file over time: what is on disk, what was trusted, and what last made sense.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/policy.h"
#include "state/workspace/workspace.h"

namespace toolgate::state {

struct PolicyLocation {
  enum class Role : std::uint8_t {
    usual,
    secrets,  // The user's for all projects. A project can take each of its patterns over.
    local,    // The user's for one project.
    carried,  // An agent's own settings.
  };

  LayerKind kind = LayerKind::project;
  std::string path;
  std::string fallback_path;  // The main worktree's file, for a linked worktree that has none.
  std::string name;           // As messages and rules show it.
  std::string anchor;
  bool needs_trust = false;  // Then `name` is also the key of its trusted copy.
  bool required = false;
  bool only_tightens = false;
  Role role = Role::usual;
  std::function<Result<std::shared_ptr<const PolicyFile>>(std::string name, std::string_view text)>
      parse = parse_policy;
  bool may_be_broken = false;  // Then it holds nothing, and its source has a `problem`.
};

PolicyLocation project_file_in(const std::string& folder, const Project& project,
                               std::string_view file = policy_file_name);

// Every place where a file would count, in the order of layers.
std::vector<PolicyLocation> policy_locations(const Workspace& workspace);

class PolicySource {
 public:
  explicit PolicySource(PolicyLocation location) : location_(std::move(location)) {}

  // Reads the file again, and says whether anything differs. Text that any worktree trusted is
  // trusted; for other text, the first of the copies stays in force.
  bool refresh(const TrustedCopies& copies);

  const PolicyLocation& location() const { return location_; }
  const std::optional<std::string>& disk_text() const { return disk_text_; }
  const std::optional<std::string>& trusted_text() const { return trusted_text_; }

  bool is_there() const { return disk_text_ || trusted_text_; }

  // Why the file on disk cannot be used, or empty.
  const std::string& problem() const { return problem_; }

  // Whether `toolgate trust` would change what is in force.
  bool awaits_trust() const { return location_.needs_trust && disk_text_ != trusted_text_; }

  // Empty where there is no file. An error if it is broken and nothing can stand in for it.
  Result<std::optional<Layer>> layer() const;

  // What the user should know about it, with the fix. Empty if all is well.
  std::string notice() const;

 private:
  PolicyLocation location_;
  std::optional<std::string> disk_text_;
  std::optional<std::string> trusted_text_;
  std::string read_problem_;
  std::string problem_;
  std::shared_ptr<const PolicyFile> last_good_;
  Result<std::shared_ptr<const PolicyFile>> trusted_;
};

}  // namespace toolgate::state
