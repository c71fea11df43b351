// Joins a sandbox's loopback to the host's, one port at a time, as its programs use them.
#pragma once

#include <set>

#include "sandbox/broker/broker.h"

namespace toolgate::gate {

class LocalPorts {
 public:
  // Both must outlive it.
  LocalPorts(sandbox::Broker& broker, sandbox::Admission& admission)
      : broker_(broker), admission_(admission) {}

  // A program is about to listen there, so the port is the sandbox's own from now on.
  void claim(std::uint16_t port);
  // The host reaches it for as long as something listens. False if the host has that port.
  bool publish(std::uint16_t port);
  bool is_in_use(std::uint16_t port) { return broker_.is_in_use(port); }
  void withdraw_all();

  // A program is about to connect there, and the host listens on that port. The answer is false if
  // it may not. It comes even if this is destroyed, and asking ends once `withdrawn` is resolved.
  Future<bool> reach(std::uint16_t port, Future<> withdrawn);

 private:
  Task<> follow(std::uint16_t port);
  Task<> ask_for(std::uint16_t port, Future<> withdrawn, Future<bool> answer);
  Task<> until_claimed(std::uint16_t port);

  sandbox::Broker& broker_;
  sandbox::Admission& admission_;
  std::set<std::uint16_t> claimed_;
  std::set<std::uint16_t> followed_;
  Condition one_claimed_;
  TaskSet following_;
  TaskSet asking_;
};

}  // namespace toolgate::gate
