#include "base/async/task.h"

namespace toolgate::inline base {

// A coroutine that frees itself when it ends.
struct TaskSet::Root {
  struct promise_type {
    Root get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  std::coroutine_handle<> frame;
};

TaskSet::Root TaskSet::supervise(Id id, Task<> task) {
  co_await task;
  running_.erase(id);
}

TaskSet::Id TaskSet::start(Task<> task) {
  const Id id = ++last_id_;
  const Root root = supervise(id, std::move(task));
  running_.emplace(id, root.frame);
  root.frame.resume();
  return id;
}

void TaskSet::cancel(Id id) {
  if (const auto entry = running_.extract(id)) entry.mapped().destroy();
}

void TaskSet::cancel_all() {
  while (!running_.empty()) cancel(running_.begin()->first);
}

}  // namespace toolgate::inline base
