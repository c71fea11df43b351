// What the gate does before a supervised program listens on a loopback port, or connects to one.
#pragma once

#include <map>

#include "gate/egress/egress.h"
#include "sandbox/supervisor/outcome.h"

namespace toolgate::gate {

class PortUses {
 public:
  using FindEgress = std::function<Egress*()>;  // Null where there is no broker.

  struct Terms {
    FindEgress egress;
    bool may_publish = false;
    // Has git trust the broker. Without it, or if it fails, git's connections are like any.
    std::function<Result<>()> ready_git;
  };

  PortUses(Gate& gate, Terms terms, Egress::Report report)
      : gate_(gate), terms_(std::move(terms)), report_(std::move(report)) {}

  // Gives what `Broker::lend` does.
  Task<std::uint16_t> prepare(sandbox::PortUse use);

 private:
  Task<> reach_host(LocalPorts& ports, std::uint16_t port);
  void publish(LocalPorts& ports, std::uint16_t port);
  Task<> announce(std::uint16_t port, bool is_published);

  Gate& gate_;
  Terms terms_;
  Egress::Report report_;
  std::map<std::uint16_t, std::chrono::steady_clock::time_point> refused_at_;
  TaskSet announcing_;
};

}  // namespace toolgate::gate
