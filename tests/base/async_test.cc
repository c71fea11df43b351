#include <gtest/gtest.h>

#include "base/async/event_loop.h"
#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/scope_exit.h"

namespace toolgate {
namespace {

using namespace std::chrono_literals;

Task<int> wait_and_clean_up(Future<int> value, bool& cleaned) {
  const ScopeExit clean([&] { cleaned = true; });
  co_return co_await value;
}

TEST(Tasks, TheLoserOfARaceIsCancelledAndCleansUp) {
  bool cleaned = false;
  const Future<int> never;
  EXPECT_EQ(run_to_end(within(1ms, wait_and_clean_up(never, cleaned))), std::nullopt);
  EXPECT_TRUE(cleaned);
  EXPECT_EQ(run_to_end(within(1h, ready(7))), 7);
}

TEST(Tasks, OneThatIsCancelledAfterItsValueCameIsNotResumed) {
  bool cleaned = false;
  const Future<int> value;
  const Future<int> result;
  TaskSet tasks;
  tasks.start(deliver(wait_and_clean_up(value, cleaned), result));
  value.resolve(1);
  tasks.cancel_all();
  run_to_end(sleep_for(1ms));
  EXPECT_TRUE(cleaned);
  EXPECT_FALSE(result.is_resolved());
}

Task<> write_lines(Fd fd, int count) {
  Writer writer(std::move(fd));
  for (int i = 0; i < count; ++i) writer.write(std::to_string(i) + std::string(100, ' ') + '\n');
  co_await writer.backlog_below(1);
}

TEST(Streams, MoreThanAPipeHoldsPassesThroughItInOrder) {
  auto pipe = make_pipe().value();
  int in_order = 0;
  TaskSet tasks;
  tasks.start(write_lines(std::move(pipe.write), 10'000));
  run_to_end(read_lines(std::move(pipe.read), LineSplitter(200, [&](Line line) {
                          if (line.text.starts_with(std::to_string(in_order) + ' ')) ++in_order;
                        })));
  EXPECT_EQ(in_order, 10'000);
}

}  // namespace
}  // namespace toolgate
