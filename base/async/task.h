// Coroutines that are cancelled by destroying them, so that destructors do all cleaning up.
//
// g++ 12 destroys twice an aggregate or a lambda that is made inside a co_await expression. Give
// such an argument a name first.
#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <optional>
#include <unordered_map>
#include <utility>

namespace toolgate::inline base {

template <typename T>
struct TaskResult {
  std::optional<T> value;

  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(value).value(); }
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

// Starts when it is awaited. An exception ends the program, which fails closed.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<T> {
    std::coroutine_handle<> awaiting;

    struct ResumeAwaiting : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().awaiting;
      }
    };

    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() { return {}; }
    ResumeAwaiting final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }
  };

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) frame_.destroy();
  }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiting) {
    frame_.promise().awaiting = awaiting;
    return frame_;
  }
  T await_resume() { return frame_.promise().take(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

// A task that has its value already.
template <typename T>
Task<T> ready(T value) {
  co_return value;
}

// Runs tasks side by side, and cancels those still running when it is destroyed. A task must not
// cancel itself. Declare the set after all that its tasks use.
class TaskSet {
 public:
  using Id = std::uint64_t;

  TaskSet() = default;
  TaskSet(const TaskSet&) = delete;
  TaskSet& operator=(const TaskSet&) = delete;
  ~TaskSet() { cancel_all(); }

  // Runs the task up to its first wait.
  Id start(Task<> task);
  void cancel(Id id);
  void cancel_all();
  bool empty() const { return running_.empty(); }

 private:
  struct Root;

  Root supervise(Id id, Task<> task);

  std::unordered_map<Id, std::coroutine_handle<>> running_;
  Id last_id_ = 0;
};

}  // namespace toolgate::inline base
