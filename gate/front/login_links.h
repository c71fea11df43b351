// Lets the person log in to a remote server by a link that their agent shows them.
#pragma once

#include <map>

#include "gate/front/agent_link.h"
#include "gate/gate.h"

namespace toolgate::gate {

class LoginLinks {
 public:
  LoginLinks(Gate& gate, AgentLink& agent) : gate_(gate), agent_(agent) {}

  // What to tell the model. An agent that can show a link itself does, and the login is waited for.
  Task<std::string> offer(std::string server, rpc::Caller* caller);

 private:
  struct Attempt {
    std::string page;
    std::optional<Result<>> outcome;
    Condition changed;
  };

  Task<> run(std::string server, std::shared_ptr<Attempt> attempt);

  Gate& gate_;
  AgentLink& agent_;
  std::map<std::string, std::shared_ptr<Attempt>> attempts_;  // The latest of each server.
  TaskSet running_;
};

}  // namespace toolgate::gate
