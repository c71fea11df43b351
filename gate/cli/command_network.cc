#include "gate/cli/command_network.h"

#include <unistd.h>

#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate {

Task<> CommandNetwork::serve(const Plan& plan, Process& process) {
  if (!plan.has_broker()) co_return;
  Egress egress({policy_, [this]() -> Pipeline& { return pipeline(); }}, "", {}, process,
                [this](const std::string& failure) { report(failure); });
  egress_ = &egress;
  const ScopeExit forget([this] { egress_ = nullptr; });
  co_await sleep_for(std::chrono::milliseconds(200));
  pipeline();
  egress.follow_policy();
  const Future<> never;
  co_await never;
}

// Watching the policy adds milliseconds, which a quick command that wants no host is spared.
Pipeline& CommandNetwork::pipeline() {
  if (!gate_) {
    gate_ = std::make_unique<Gate>(std::move(not_yet_in_gate_), no_agent_, [this] {
      if (egress_ != nullptr) egress_->follow_policy();
    });
  }
  return gate_->pipeline();
}

void CommandNetwork::report(const std::string& failure) {
  constexpr std::size_t most_reported = 100;
  if (reported_.size() == most_reported || !reported_.insert(failure).second) return;
  // The terminal may be in raw mode.
  const std::string line = format("toolgate: {}\n", visible_lines(failure));
  write_all(STDERR_FILENO, isatty(STDERR_FILENO) == 1 ? replace_all(line, "\n", "\r\n") : line);
}

}  // namespace toolgate
