// A server's process: its standard streams, its last words, and its end.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "mcp/stdio_transport.h"
#include "sandbox/process.h"

namespace toolgate {

class ServerProcess {
 public:
  // What it prints on standard error is logged under `name`, unless that is empty.
  ServerProcess(std::string name, Child child);

  mcp::StdioTransport& transport() { return transport_; }

  // Runs `conversation` until the process is gone, and says how it went, as in "exited with
  // status 1".
  Task<std::string> supervise(Task<> conversation);

  // The last lines of its standard error, indented; empty if it printed nothing.
  std::string last_output() const;

  // Closes its input, then asks it to end, then makes it.
  Task<> stop();

 private:
  std::string name_;
  std::unique_ptr<Process> process_;
  mcp::StdioTransport transport_;
  std::deque<std::string> last_lines_;
  Future<> errors_ended_;
  TaskSet tasks_;
};

}  // namespace toolgate
