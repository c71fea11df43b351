// Things that a task can wait for.
#pragma once

#include <algorithm>
#include <coroutine>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/async/task.h"

namespace toolgate::inline base {

// Runs `work` once the current event has been handled, before the loop waits again.
void defer(std::move_only_function<void()> work);

// What this thread has deferred, for a worker to hand to the loop.
using DeferredWork = std::vector<std::move_only_function<void()>>;
DeferredWork take_deferred();

// A value that arrives once, for one waiting task. Copies share it. The task is resumed from the
// event loop, never inside `resolve`.
template <typename T = std::monostate>
class Future {
  struct State {
    std::optional<T> value;
    std::coroutine_handle<> waiter;
  };

  class Awaiter {
   public:
    explicit Awaiter(std::shared_ptr<State> state) : state_(std::move(state)) {}
    Awaiter(const Awaiter&) = delete;
    Awaiter& operator=(const Awaiter&) = delete;
    ~Awaiter() { state_->waiter = {}; }

    bool await_ready() const { return state_->value.has_value(); }
    void await_suspend(std::coroutine_handle<> waiter) { state_->waiter = waiter; }
    T await_resume() { return std::move(state_->value).value(); }

   private:
    std::shared_ptr<State> state_;
  };

 public:
  // The first value wins.
  void resolve(T value = {}) const {
    if (state_->value) return;
    state_->value.emplace(std::move(value));
    if (!state_->waiter) return;
    defer([state = state_] {
      if (state->waiter) std::exchange(state->waiter, {}).resume();
    });
  }

  bool is_resolved() const { return state_->value.has_value(); }
  bool is_awaited() const { return static_cast<bool>(state_->waiter); }
  Awaiter operator co_await() const { return Awaiter(state_); }

 private:
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Wakes all its waiters each time that something changed, so that they look again.
class Condition {
 public:
  // To be awaited at once.
  Future<> changed() {
    if (waiters_.size() == waiters_.capacity()) {
      std::erase_if(waiters_, [](const Future<>& waiter) { return !waiter.is_awaited(); });
    }
    return waiters_.emplace_back();
  }

  bool is_awaited() const { return std::ranges::any_of(waiters_, &Future<>::is_awaited); }

  void notify() {
    for (const Future<>& waiter : waiters_) waiter.resolve();
    waiters_.clear();
  }

 private:
  std::vector<Future<>> waiters_;
};

inline Task<> wait_for(Future<> event) {
  co_await event;
}

template <typename T>
Task<T> wait_for(Future<T> value) {
  co_return co_await value;
}

// Runs the task and resolves `result` with its value.
template <typename T, typename Into>
Task<> deliver(Task<T> task, Future<Into> result) {
  if constexpr (std::is_void_v<T>) {
    co_await task;
    result.resolve(std::monostate());
  } else {
    T value = co_await task;
    result.resolve(std::move(value));
  }
}

}  // namespace toolgate::inline base
