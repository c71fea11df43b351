// Follows the folders that git's configuration names for a project.
#pragma once

#include <string>
#include <vector>

#include "base/os/git.h"
#include "ruleset/policy.h"
#include "state/workspace/workspace.h"

namespace toolgate::state {

class GitPlacesSource {
 public:
  explicit GitPlacesSource(const Workspace& workspace);

  // Whether the places changed.
  bool refresh();

  const GitPlaces& places() const { return places_; }
  const std::vector<std::string>& files() const { return files_; }

 private:
  void add(const GitSetting& setting, GitPlaces& found) const;

  std::string project_;
  std::string home_;
  std::vector<std::string> files_;
  std::vector<std::string> texts_;
  GitPlaces places_;
};

}  // namespace toolgate::state
