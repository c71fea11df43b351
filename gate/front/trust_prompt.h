// Asks once about each change to a trusted policy file, showing the difference.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/approval/approvals.h"

namespace toolgate::gate {

class TrustPrompt {
 public:
  TrustPrompt(Gate& gate, Approvals& approvals) : gate_(gate), approvals_(approvals) {}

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

  Gate& gate_;
  Approvals& approvals_;
  std::vector<Change> asked_;
  TaskSet asking_;
};

}  // namespace toolgate::gate
