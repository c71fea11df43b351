// The policy in force: loaded from its layers, and again when a gate sees one change.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/result.h"
#include "ruleset/policy.h"
#include "state/workspace/git_places.h"
#include "state/workspace/package_sources.h"
#include "state/workspace/policy_source.h"
#include "state/workspace/workspace.h"

namespace toolgate::state {

Result<TrustedCopies> trusted_copies(const Workspace& workspace, const TrustStore& store);

// A wrapped server's flags are the last layer.
Result<> add_flags_layer(PolicyInputs& inputs);

// Each file as it is now, with its trusted copy.
Result<std::vector<PolicySource>> read_policy_sources(const Workspace& workspace);

class LivePolicy {
 public:
  // A bad policy is an error here. Later, the last good one stays, with a notice.
  static Result<std::unique_ptr<LivePolicy>> load(WorkspaceOptions options,
                                                  IfDamaged if_damaged = IfDamaged::stop);

  LivePolicy(Workspace workspace, std::vector<PolicySource> sources);

  // Reads the files again.
  void reload(TrustedCopies copies);
  bool has_other_worktrees() const;  // Than the loaded policy knows.
  const TrustedCopies& copies() const { return copies_; }
  // Those whose change calls for that. They grow with each package that is found.
  std::vector<std::string> watched_paths() const;
  Future<> package_found() { return packages_->found(); }

  const std::shared_ptr<const Policy>& loaded() const { return policy_; }
  // The same with a person's tables. All for whom the same tables hold share one.
  std::shared_ptr<const Policy> loaded_for(const Person& person);
  const Workspace& workspace() const { return workspace_; }
  const std::vector<PolicySource>& sources() const { return sources_; }
  std::vector<std::string> notices() const;

 private:
  std::string missed_project() const;
  std::vector<std::string> file_paths() const;
  Result<> compile();
  bool refresh(TrustedCopies copies);

  Workspace workspace_;
  std::vector<PolicySource> sources_;
  std::shared_ptr<PackageSources> packages_;
  GitPlacesSource git_{workspace_};
  std::shared_ptr<const Policy> policy_;
  PolicyInputs inputs_;  // Of `policy_`.
  std::map<std::vector<std::string>, std::shared_ptr<const Policy>> by_tables_;
  TrustedCopies copies_;
  std::string reload_problem_;
};

}  // namespace toolgate::state
