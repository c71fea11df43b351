// Asks once about each change to a trusted policy file, showing the difference.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/approval/approvals.h"
#include "gate/policy/live_policy.h"

namespace toolgate {

class TrustPrompt {
 public:
  TrustPrompt(LivePolicy& policy, Approvals& approvals) : policy_(policy), approvals_(approvals) {}

  // Raises, replaces or withdraws the prompt, to fit the files as they are now.
  void update();

 private:
  struct Change {
    std::string name;
    std::string trusted;
    std::optional<std::string> current;

    bool operator==(const Change&) const = default;
  };

  Task<> ask(std::vector<Change> changes);

  LivePolicy& policy_;
  Approvals& approvals_;
  std::vector<Change> asked_;
  TaskSet asking_;
};

}  // namespace toolgate
