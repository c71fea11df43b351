// The process's one event loop, on one thread: descriptors, timers and signals. It is asio
// underneath, which only event_loop.cc has to compile.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/async/future.h"
#include "base/async/task.h"
#include "base/os/fd.h"

namespace toolgate::inline base {

using Duration = std::chrono::milliseconds;

// A descriptor that tasks wait on. It does not block while the stream owns it.
class Stream {
 public:
  explicit Stream(Fd fd);
  Stream(Stream&&) noexcept;
  ~Stream();

  int fd() const;

  // They may wake with nothing to do, so try the call and wait again.
  Future<> readable();
  Future<> writable();

  // Makes a pipe hold more, so that its ends take fewer turns. Only for a long message, since each
  // user has a budget for pipes.
  void widen();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Catches the signals while it exists.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);
  ~Signals();

  Task<int> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Task<> sleep_for(Duration duration);

// Adds up the time in which it was started more often than stopped.
class Stopwatch {
 public:
  void start();
  void stop();
  Duration elapsed() const;

 private:
  int running_ = 0;
  Duration before_{};
  std::chrono::steady_clock::time_point since_;
};

// Time that does not count against a limit, as a total that only grows.
using ExcusedTime = std::function<Duration()>;

Task<> sleep_beyond(ExcusedTime excused, Duration duration);

// For code whose tests would otherwise have to wait.
struct Clock {
  std::function<std::chrono::steady_clock::time_point()> now = std::chrono::steady_clock::now;
  std::function<Task<>(Duration)> sleep = sleep_for;
};

// Resolved once all else that the current event set off is done, replies included.
Future<> idle();

Future<> next_event();

// Exists while messages that came in one read are handled. All of them were sent before it began,
// so one look at the world is as fresh as each of them can ask for.
class Arrival {
 public:
  Arrival() { current = ++count; }
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;
  ~Arrival() { current = 0; }

  // Whether the last look was during this arrival too. The caller keeps `last_look` for this.
  static bool has_looked(std::uint64_t& last_look) {
    return std::exchange(last_look, current) == current && current != 0;
  }

 private:
  static inline std::uint64_t count = 0;
  static inline std::uint64_t current = 0;
};

// Handles events until `is_done`.
void run_event_loop(const std::function<bool()>& is_done);

template <typename T>
using ValueOf = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <typename T>
ValueOf<T> run_to_end(Task<T> task) {
  std::optional<ValueOf<T>> value;
  const auto keep = [](Task<T> inner, std::optional<ValueOf<T>>* into) -> Task<> {
    const Future<ValueOf<T>> result;
    co_await deliver(std::move(inner), result);
    into->emplace(co_await result);
  };
  TaskSet tasks;
  tasks.start(keep(std::move(task), &value));
  run_event_loop([&] { return value.has_value(); });
  return std::move(value).value();
}

// The task's value, or nothing if `interruption` ends first. The loser is cancelled.
template <typename T, typename Other>
Task<std::optional<ValueOf<T>>> unless(Task<T> task, Task<Other> interruption) {
  using Outcome = Future<std::optional<ValueOf<T>>>;
  const auto interrupt = [](Task<Other> other, Outcome into) -> Task<> {
    co_await other;
    into.resolve(std::nullopt);
  };
  const Outcome outcome;
  TaskSet race;
  race.start(deliver(std::move(task), outcome));
  if (!outcome.is_resolved()) race.start(interrupt(std::move(interruption), outcome));
  co_return co_await outcome;
}

template <typename T>
Task<std::optional<ValueOf<T>>> within(Duration limit, Task<T> task) {
  return unless(std::move(task), sleep_for(limit));
}

// Runs the tasks side by side until the last has ended.
Task<> all_of(std::vector<Task<>> tasks);

}  // namespace toolgate::inline base
