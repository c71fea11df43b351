// Asks by a desktop notification with buttons, where no approver attends.
#pragma once

#include "gate/call/channel.h"
#include "sandbox/process.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

bool has_approver(const state::Workspace& workspace);

class DesktopChannel final : public Channel {
 public:
  explicit DesktopChannel(const state::Workspace& workspace) : workspace_(workspace) {}

  Task<std::optional<std::string>> ask(const Question& question) override;

 private:
  const state::Workspace& workspace_;
  TaskSet closing_;
};

}  // namespace toolgate::gate
