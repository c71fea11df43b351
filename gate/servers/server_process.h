// A server's process: its standard streams, its last words, and its end.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "base/secrets.h"
#include "gate/servers/server_link.h"
#include "rpc/stdio_transport.h"
#include "sandbox/process.h"

namespace toolgate::gate {

class ServerProcess final : public ServerLink {
 public:
  // What it prints on standard error is logged under `name`, unless that is empty.
  ServerProcess(std::string name, sandbox::Child child, const Secrets& secrets);

  rpc::Transport& transport() override { return transport_; }
  void keep_pace_with(rpc::Transport& agent) override { transport_.keep_pace_with(agent); }
  Task<std::string> supervise(Task<> conversation) override;
  std::string last_output() const override;
  // Closes its input, then asks it to end, then makes it.
  Task<> stop() override;

 private:
  std::string name_;
  std::unique_ptr<sandbox::Process> process_;
  rpc::StdioTransport transport_;
  std::deque<std::string> last_lines_;
  Future<> errors_ended_;
  TaskSet tasks_;
};

}  // namespace toolgate::gate
