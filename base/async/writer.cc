#include "base/async/writer.h"

#include <unistd.h>

#include <cerrno>

namespace toolgate::inline base {

Writer::Writer(Fd fd) : stream_(std::move(fd)) {
  tasks_.start(pump());
}

void Writer::write(std::string bytes) {
  constexpr std::size_t merge_limit = std::size_t{64} << 10U;
  if (bytes.size() > 16 * merge_limit) stream_.widen();
  backlog_ += bytes.size();
  if (!queue_.empty() && queue_.back().size() + bytes.size() <= merge_limit) {
    queue_.back() += bytes;
  } else {
    queue_.push_back(std::move(bytes));
  }
  queued_.notify();
}

Task<> Writer::backlog_below(std::size_t bytes) {
  while (backlog_ >= bytes) co_await written_.changed();
}

Task<> Writer::pump() {
  while (true) {
    if (queue_.empty()) {
      co_await queued_.changed();
    } else if (!write_front()) {
      co_await stream_.writable();
    }
  }
}

bool Writer::write_front() {
  const std::string_view rest = std::string_view(queue_.front()).substr(front_written_);
  const ssize_t count = ::write(stream_.fd(), rest.data(), rest.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  const std::size_t done = count < 0 ? rest.size() : static_cast<std::size_t>(count);
  backlog_ -= done;
  front_written_ += done;
  written_.notify();
  if (done < rest.size()) return false;
  queue_.pop_front();
  front_written_ = 0;
  return true;
}

}  // namespace toolgate::inline base
