// The answers that a session remembers: its own, and its project's lasting ones.
#pragma once

#include <vector>

#include "base/result.h"
#include "gate/approval/prompt.h"
#include "gate/call/call.h"
#include "gate/policy/workspace.h"
#include "ruleset/grant.h"

namespace toolgate {

class Grants {
 public:
  Grants(const Workspace& workspace, ToolDirectory& tools) : workspace_(workspace), tools_(tools) {}

  // From now on the session's answers are stored too, for its other processes.
  void store_session_as(const std::string& id);

  // If a lasting answer cannot be stored, it holds for the session, and the log says so.
  void remember(const Offer& offer);

  // The asks of the decision that no grant answers.
  std::vector<JudgedEffect> ungranted(const Call& call, const Decision& decision);

  void store_changed() { stored_.reset(); }

 private:
  const std::vector<Grant>& stored();

  const Workspace& workspace_;
  ToolDirectory& tools_;
  std::string session_key_;
  std::vector<Grant> of_session_;
  std::optional<std::vector<Grant>> stored_;
};

}  // namespace toolgate
