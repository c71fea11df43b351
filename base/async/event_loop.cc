#include "base/async/event_loop.h"

#include <fcntl.h>

#include <stdexcept>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

namespace toolgate::inline base {
namespace {

asio::io_context& context() {
  static asio::io_context instance(ASIO_CONCURRENCY_HINT_UNSAFE);
  return instance;
}

DeferredWork& deferred() {
  thread_local DeferredWork work;
  return work;
}

Condition& idleness() {
  static Condition condition;
  return condition;
}

Condition& activity() {
  static Condition condition;
  return condition;
}

// An error counts as readiness too: epoll refuses regular files, which are always ready.
auto resolving(const Future<>& future) {
  return [future](const asio::error_code& error) {
    if (error != asio::error::operation_aborted) future.resolve();
  };
}

}  // namespace

void defer(std::move_only_function<void()> work) {
  deferred().push_back(std::move(work));
}

DeferredWork take_deferred() {
  return std::exchange(deferred(), {});
}

void run_event_loop(const std::function<bool()>& is_done) {
  DeferredWork batch;
  while (true) {
    if (deferred().empty()) idleness().notify();
    while (!deferred().empty()) {
      batch.swap(deferred());
      for (auto& work : batch) work();
      batch.clear();
      if (deferred().empty()) idleness().notify();
    }
    if (is_done()) return;
    if (context().stopped()) context().restart();
    if (context().run_one() == 0) throw std::logic_error("a task waits for nothing");
    activity().notify();
  }
}

struct Stream::State {
  int original_flags;
  asio::posix::stream_descriptor descriptor;
  bool is_wide = false;
};

Stream::Stream(Fd fd) {
  const int flags = fcntl(fd.get(), F_GETFL);
  state_ = std::make_unique<State>(flags, asio::posix::stream_descriptor(context(), fd.release()));
  state_->descriptor.native_non_blocking(true);
}

Stream::Stream(Stream&&) noexcept = default;

Stream::~Stream() {
  if (!state_) return;
  // Standard input shares its flags with the shell, and its place in epoll with any duplicate.
  const Fd owned(state_->descriptor.release());
  fcntl(owned.get(), F_SETFL, state_->original_flags);
}

int Stream::fd() const {
  return state_->descriptor.native_handle();
}

Future<> Stream::readable() {
  Future<> future;
  state_->descriptor.async_wait(asio::posix::stream_descriptor::wait_read, resolving(future));
  return future;
}

Future<> Stream::writable() {
  Future<> future;
  state_->descriptor.async_wait(asio::posix::stream_descriptor::wait_write, resolving(future));
  return future;
}

void Stream::widen() {
  if (!std::exchange(state_->is_wide, true)) fcntl(fd(), F_SETPIPE_SZ, 512 << 10);
}

struct Signals::State {
  asio::signal_set set{context()};
};

Signals::Signals(std::initializer_list<int> numbers) : state_(std::make_unique<State>()) {
  for (const int number : numbers) state_->set.add(number);
}

Signals::~Signals() = default;

Task<int> Signals::next() {
  const Future<int> caught;
  state_->set.cancel();  // The wait of a task that was cancelled would swallow the signal.
  state_->set.async_wait([caught](const asio::error_code& error, int number) {
    if (!error) caught.resolve(number);
  });
  co_return co_await caught;
}

Task<> sleep_for(Duration duration) {
  const Future<> elapsed;
  asio::steady_timer timer(context(), duration);
  timer.async_wait(resolving(elapsed));
  co_await elapsed;
}

void Stopwatch::start() {
  if (running_++ == 0) since_ = std::chrono::steady_clock::now();
}

void Stopwatch::stop() {
  if (running_ == 1) before_ = elapsed();
  --running_;
}

Duration Stopwatch::elapsed() const {
  if (running_ == 0) return before_;
  return before_ + std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - since_);
}

Task<> sleep_beyond(ExcusedTime excused, Duration duration) {
  for (Duration known = excused(); duration > Duration();) {
    co_await sleep_for(duration);
    const Duration total = excused();
    duration = total - std::exchange(known, total);
  }
}

Future<> idle() {
  return idleness().changed();
}

Future<> next_event() {
  return activity().changed();
}

Task<> all_of(std::vector<Task<>> tasks) {
  const std::vector<Future<>> ends(tasks.size());
  TaskSet running;
  for (std::size_t i = 0; i < tasks.size(); ++i)
    running.start(deliver(std::move(tasks[i]), ends[i]));
  for (const Future<>& end : ends) co_await end;
}

}  // namespace toolgate::inline base
