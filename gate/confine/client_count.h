// How many clients a door is serving.
#pragma once

#include "base/async/future.h"
#include "base/async/task.h"
#include "base/scope_exit.h"

namespace toolgate::gate {

class ClientCount {
 public:
  // Counts one for as long as the result lasts.
  [[nodiscard]] auto enter() {
    ++count_;
    return ScopeExit([this] {
      --count_;
      left_.notify();
    });
  }

  bool is_below(std::size_t limit) const { return count_ < limit; }

  Task<> until_below(std::size_t limit) {
    while (!is_below(limit)) co_await left_.changed();
  }

 private:
  std::size_t count_ = 0;
  Condition left_;
};

}  // namespace toolgate::gate
