// Carries whole messages. It knows framing, and no method names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/async/task.h"

namespace toolgate::mcp {

class Transport {
 public:
  class Receiver {
   public:
    virtual void on_message(std::string_view text) = 0;
    virtual void on_oversize(std::string_view head, std::string_view tail) = 0;

   protected:
    ~Receiver() = default;
  };

  virtual ~Transport() = default;

  // Ends when the other side does.
  virtual Task<> receive(Receiver& receiver) = 0;

  virtual void send(std::string message) = 0;

  // Bytes sent that the other side has not taken yet.
  virtual std::size_t backlog() const = 0;
  virtual Task<> backlog_below(std::size_t bytes) = 0;
};

}  // namespace toolgate::mcp
