#include "base/async/workers.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>

#include "base/async/thread.h"

namespace toolgate::inline base {

namespace {

constexpr std::array<std::size_t, 4> most_threads{1, 8, 64, 2};  // By Chore.
constexpr std::size_t stack_bytes = std::size_t{2} << 20U;

class Workers {
 public:
  void start(Chore kind, std::move_only_function<void()> work, const void* turns) {
    ++unfinished_;
    if (collector_.empty()) collector_.start(collect());
    Queue& queue = queue_of(kind);
    {
      const std::scoped_lock lock(mutex_);
      queue.waiting.emplace_back(std::move(work), turns);
      if (queue.threads == most_threads.at(std::to_underlying(kind))) return;
      ++queue.threads;
    }
    // Out of threads, the loop has to wait after all.
    if (const auto thread = start_thread(stack_bytes, [this, &queue] { work_off(queue); })) {
      pthread_detach(*thread);
    } else {
      work_off(queue);
    }
  }

  void finish() {
    std::unique_lock lock(mutex_);
    thread_ended_.wait(lock, [this] {
      return queue_of(Chore::store).threads + queue_of(Chore::files).threads == 0;
    });
  }

 private:
  struct Queue {
    std::deque<std::pair<std::move_only_function<void()>, const void*>> waiting;
    std::set<const void*> taken_turns;
    std::size_t threads = 0;
  };

  Queue& queue_of(Chore kind) { return queues_.at(std::to_underlying(kind)); }

  void work_off(Queue& queue) {
    std::unique_lock lock(mutex_);
    while (true) {
      // What has to wait its turn is left to the thread that has it.
      const auto next = std::ranges::find_if(queue.waiting, [&](const auto& chore) {
        return chore.second == nullptr || queue.taken_turns.insert(chore.second).second;
      });
      if (next == queue.waiting.end()) break;
      auto [work, turns] = std::move(*next);
      queue.waiting.erase(next);
      lock.unlock();
      work();
      defer([this, work = std::move(work)] { --unfinished_; });
      lock.lock();
      queue.taken_turns.erase(turns);
      std::ranges::move(take_deferred(), std::back_inserter(for_loop_));
      eventfd_write(bell_fd_, 1);
    }
    --queue.threads;
    thread_ended_.notify_all();
  }

  Task<> collect() {
    while (unfinished_ > 0) {
      if (eventfd_t rings = 0; eventfd_read(bell_fd_, &rings) != 0) co_await bell_.readable();
      std::unique_lock lock(mutex_);
      DeferredWork ended = std::exchange(for_loop_, {});
      lock.unlock();
      for (auto& work : ended) work();
    }
  }

  Stream bell_{Fd(eventfd(0, EFD_CLOEXEC))};
  int bell_fd_ = bell_.fd();
  std::size_t unfinished_ = 0;
  TaskSet collector_;

  std::mutex mutex_;  // For all below.
  std::condition_variable thread_ended_;
  std::array<Queue, most_threads.size()> queues_;
  DeferredWork for_loop_;
};

// Null until it is needed. Never destroyed, since a look-up may outlast `main`.
Workers*& workers() {
  static Workers* instance = nullptr;
  return instance;
}

}  // namespace

void start_chore(Chore kind, std::move_only_function<void()> work, const void* turns) {
  if (workers() == nullptr) workers() = new Workers;
  workers()->start(kind, std::move(work), turns);
}

void finish_chores() {
  if (workers() != nullptr) workers()->finish();
}

}  // namespace toolgate::inline base
