// A server's sandbox with its broker, and what the two keep it from.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gate/confine/live_sandbox.h"
#include "gate/egress/egress.h"

namespace toolgate {

class ServerSandbox {
 public:
  ServerSandbox(Planner& planner, EgressContext context, std::string server);

  // The process must outlive this.
  Result<Child> start(Command command);

  // False if it takes a new sandbox to close what must be closed by now.
  bool is_current() { return live_.is_current(); }
  // The same, under a new policy.
  bool fits(std::shared_ptr<const Policy> policy);

  // Why the server could not do this even if it were approved, with the rule to add.
  std::optional<std::string> obstacle(const JudgedEffect& effect) const;
  // For a server that failed to start.
  std::string advice(std::string_view last_output) const;

  void end_install();
  std::vector<std::string> take_network_failures() { return std::exchange(network_failures_, {}); }

  const Plan& plan() const { return live_.plan(); }

 private:
  void note_network_failure(const std::string& failure);

  Planner& planner_;
  EgressContext context_;
  std::string server_;
  LiveSandbox live_;
  std::vector<std::string> network_failures_;
  std::unique_ptr<Egress> egress_;
};

}  // namespace toolgate
