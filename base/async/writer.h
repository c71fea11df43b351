// Writes to a descriptor without ever blocking the caller.
#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

// What is written while one event is handled goes out in one system call. The owner bounds the
// queue by looking at `backlog`.
class Writer {
 public:
  explicit Writer(Fd fd);

  // Once the reader has gone, bytes are dropped.
  void write(std::string bytes);

  std::size_t backlog() const { return backlog_; }
  Task<> backlog_below(std::size_t bytes);

 private:
  Task<> pump();
  bool write_front();

  Stream stream_;
  std::deque<std::string> queue_;
  std::size_t front_written_ = 0;
  std::size_t backlog_ = 0;
  Condition queued_;
  Condition written_;
  TaskSet tasks_;
};

}  // namespace toolgate::inline base
