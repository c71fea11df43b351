// The way to one server: a process of the gate's, or a URL.
#pragma once

#include <string>

#include "rpc/transport.h"

namespace toolgate::gate {

class ServerLink {
 public:
  virtual ~ServerLink() = default;

  virtual rpc::Transport& transport() = 0;
  // Stops reading from the server whenever the agent is far behind.
  virtual void keep_pace_with(rpc::Transport& agent) = 0;
  // Runs `conversation` until the server is gone, and says how it went, as in "exited with
  // status 1".
  virtual Task<std::string> supervise(Task<> conversation) = 0;
  // The last lines of its standard error, indented; empty if there are none.
  virtual std::string last_output() const { return ""; }
  virtual Task<> stop() = 0;
};

}  // namespace toolgate::gate
