// What the gate does before a supervised program listens on a loopback port, or connects to one.
#pragma once

#include <map>

#include "gate/egress/egress.h"
#include "sandbox/supervisor/outcome.h"

namespace toolgate::gate {

class PortUses {
 public:
  using FindEgress = std::function<Egress*()>;  // Null where there is no broker.

  PortUses(Gate& gate, FindEgress egress, bool may_publish, Egress::Report report)
      : gate_(gate),
        egress_(std::move(egress)),
        may_publish_(may_publish),
        report_(std::move(report)) {}

  Task<> prepare(sandbox::PortUse use);

 private:
  void publish(LocalPorts& ports, std::uint16_t port);
  Task<> announce(std::uint16_t port, bool is_published);

  Gate& gate_;
  FindEgress egress_;
  bool may_publish_;
  Egress::Report report_;
  std::map<std::uint16_t, std::chrono::steady_clock::time_point> refused_at_;
  TaskSet announcing_;
};

}  // namespace toolgate::gate
