// One message a line, over a pair of descriptors.
#pragma once

#include <optional>

#include "base/async/event_loop.h"
#include "base/async/writer.h"
#include "rpc/transport.h"

namespace toolgate::rpc {

class StdioTransport final : public Transport {
 public:
  StdioTransport(Fd input, Fd output);

  // Stops reading whenever `downstream`, where what is read ends up, is far behind.
  void keep_pace_with(Transport& downstream) { downstream_ = &downstream; }

  // Tells the other side to exit. What was not yet written is dropped.
  void close_output() { output_.reset(); }

  Task<> receive(Receiver& receiver) override;
  void send(std::string message) override;
  std::size_t backlog() const override;
  Task<> backlog_below(std::size_t bytes) override;

 private:
  Stream input_;
  std::optional<Writer> output_;
  Transport* downstream_ = nullptr;
};

}  // namespace toolgate::rpc
