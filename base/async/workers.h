// Threads for what would make the loop wait. Each lasts only while there is work for it.
#pragma once

#include <cstdint>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

// Each kind has threads of its own, so that none waits for another.
enum class Chore : std::uint8_t {
  store,  // One at a time, in order.
  files,
  look_up,
  reaping,
};

// What `work` defers runs on the loop once it has ended, and there it is destroyed too. Chores that
// share an object name it as `turns`, and then run one at a time, in order.
void start_chore(Chore kind, std::move_only_function<void()> work, const void* turns = nullptr);

// The work starts at once and cannot be cancelled, so it must own all that it uses.
template <typename Work, typename Value = std::invoke_result_t<Work&>>
Future<Value> off_loop(Chore kind, Work work, const void* turns = nullptr) {
  const Future<Value> result;
  start_chore(
      kind,
      [result, work = std::move(work)]() mutable {
        defer([result, value = work()]() mutable { result.resolve(std::move(value)); });
      },
      turns);
  return result;
}

// Blocks until all but look-ups and reaping have ended, for a process that is about to.
void finish_chores();

}  // namespace toolgate::inline base
