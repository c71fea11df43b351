// Lets any thread have work done on the loop.
#pragma once

#include <mutex>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

// Work that is still in it when it is destroyed is dropped.
class Mailbox {
 public:
  Mailbox();

  void post(std::move_only_function<void()> work);

 private:
  Task<> deliver_all();

  Stream bell_;
  int bell_fd_ = bell_.fd();
  std::mutex mutex_;
  DeferredWork waiting_;
  TaskSet delivering_;
};

}  // namespace toolgate::inline base
