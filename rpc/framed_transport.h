// Messages as the Language Server Protocol frames them: headers, a blank line, then the body.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/async/event_loop.h"
#include "base/async/writer.h"
#include "base/result.h"
#include "rpc/transport.h"

namespace toolgate::rpc {

class FramedTransport final : public Transport {
 public:
  FramedTransport(Fd input, Fd output);

  // Also ends at a bad header, after which no message can be found again.
  Task<> receive(Receiver& receiver) override;
  void send(std::string message) override;
  std::size_t backlog() const override { return output_.backlog(); }
  Task<> backlog_below(std::size_t bytes) override { return output_.backlog_below(bytes); }

 private:
  Result<> take_header(std::string_view& bytes);
  void take_body(std::string_view& bytes, Receiver& receiver);

  Stream input_;
  Writer output_;
  std::string header_;
  std::string body_;  // Only the start of one past the limit.
  std::size_t length_ = 0;
  std::size_t missing_ = 0;
};

}  // namespace toolgate::rpc
