// The policy in force: loaded from its layers, and again whenever one of them changes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/os/file_watcher.h"
#include "base/result.h"
#include "gate/policy/package_sources.h"
#include "gate/policy/policy_source.h"
#include "gate/policy/workspace.h"
#include "ruleset/policy.h"

namespace toolgate {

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

  // With what this one remembers of files that are broken now.
  Result<std::unique_ptr<LivePolicy>> for_another_session();

  // From now on, follows the files and the store. `on_change` runs after each change to either.
  void watch(std::function<void()> on_change);
  bool is_watched() const { return watcher_ != nullptr; }

  // Takes in any change first, so an edit holds for the very next call.
  std::shared_ptr<const Policy> current();

  // The same without looking.
  const std::shared_ptr<const Policy>& loaded() const { return policy_; }

  // Rises with each change to a file or to the store.
  std::uint64_t change_count() const { return change_count_; }
  const Workspace& workspace() const { return workspace_; }
  const std::vector<PolicySource>& sources() const { return sources_; }
  std::vector<std::string> notices() const;

 private:
  std::string missed_project() const;
  std::vector<std::string> file_paths() const;
  Result<> compile();
  Result<bool> refresh();
  void reload();
  Task<> follow();
  Task<> follow_packages();

  Workspace workspace_;
  std::vector<PolicySource> sources_;
  std::shared_ptr<PackageSources> packages_;
  std::shared_ptr<const Policy> policy_;
  std::string reload_problem_;
  std::uint64_t change_count_ = 0;
  std::unique_ptr<FileWatcher> watcher_;
  std::function<void()> on_change_;
  TaskSet tasks_;
};

}  // namespace toolgate
