#include "cli/progress.h"

#include <unistd.h>

#include <mutex>

#include "base/async/thread.h"
#include "base/os/fd.h"
#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::cli {
namespace {

constexpr std::chrono::seconds silence_before_progress{1};
constexpr std::string_view clear_line = "\r\x1b[K";

struct ProgressLine {
  std::mutex mutex;
  bool is_shown = false;
  bool was_interrupted = false;
} progress_line;

}  // namespace

Progress::Progress(std::string doing) : doing_(std::move(doing)) {
  constexpr std::size_t stack_bytes = std::size_t{128} << 10U;
  if (isatty(STDERR_FILENO) == 1 && environment_variable("TERM") != "dumb")
    thread_ = start_thread(stack_bytes, [this] { show(); });
}

Progress::~Progress() {
  if (!thread_) return;
  {
    const std::scoped_lock lock(progress_line.mutex);
    is_over_ = true;
  }
  ended_.notify_one();
  pthread_join(*thread_, nullptr);
  make_way();
}

void Progress::make_way() {
  const std::scoped_lock lock(progress_line.mutex);
  progress_line.was_interrupted = true;
  if (std::exchange(progress_line.is_shown, false)) write_all(STDERR_FILENO, clear_line);
}

void Progress::show() {
  std::unique_lock lock(progress_line.mutex);
  for (std::chrono::seconds passed = silence_before_progress;; passed += silence_before_progress) {
    progress_line.was_interrupted = false;
    if (ended_.wait_for(lock, silence_before_progress, [this] { return is_over_; })) return;
    if (progress_line.was_interrupted) continue;
    write_all(STDERR_FILENO,
              format("{}toolgate: {}, {} s", clear_line, visible(doing_), passed.count()));
    progress_line.is_shown = true;
  }
}

}  // namespace toolgate::cli
