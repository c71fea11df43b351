// Reads the policy files of folders that the session did not start in, when the rules ask for them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/async/future.h"
#include "state/workspace/policy_source.h"

namespace toolgate::state {

class PackageSources : public std::enable_shared_from_this<PackageSources> {
 public:
  PackageSources(Project project, std::string home)
      : project_(std::move(project)), home_(std::move(home)) {}

  // On any thread that holds `package_lock`.
  std::optional<PackageFile> find(const std::string& folder);

  // Reads those that were found again, and says whether any differs since the last time.
  bool refresh(TrustedCopies copies);

  std::vector<std::string> paths() const;
  std::vector<std::string> problems() const;

  // Ends when `paths` has grown.
  Future<> found() { return found_.changed(); }

 private:
  struct Known {
    PolicySource source;
    std::string stamp;
  };

  void read(Known& known);

  Project project_;
  std::string home_;
  TrustedCopies copies_;
  std::map<std::string, Known> known_;  // By folder.
  bool has_changed_ = false;
  Condition found_;
};

}  // namespace toolgate::state
