// Replaces a policy file on disk, but never through a link that leads out of the project.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "state/workspace/policy_source.h"
#include "state/workspace/project.h"

namespace toolgate::lsp {

class PolicyWriter {
 public:
  // Finds the file behind any links, and makes its folder if that is missing.
  static Result<PolicyWriter> open(const state::PolicyLocation& location,
                                   const state::Project& project);

  // In one step. The file keeps its mode, and a link to it stays one.
  Result<> write(std::string_view text) const;

 private:
  PolicyWriter(std::string path, std::string root)
      : path_(std::move(path)), root_(std::move(root)) {}

  std::string path_;
  std::string root_;
};

}  // namespace toolgate::lsp
