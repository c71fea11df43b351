#include "base/async/line_reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace toolgate::inline base {
namespace {

// Enough of each end of an oversize line to tell what it was.
constexpr std::size_t kept_bytes = 4096;

std::string_view last_bytes(std::string_view text) {
  return text.substr(text.size() - std::min(text.size(), kept_bytes));
}

}  // namespace

void LineSplitter::feed(std::string_view bytes) {
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
    if (partial_.empty() && end <= limit_) {
      handler_({.text = bytes.substr(0, end)});
    } else {
      keep(bytes.substr(0, end));
      finish();
    }
    bytes.remove_prefix(end + 1);
  }
  keep(bytes);
}

void LineSplitter::feed_oversize(Line part) {
  partial_ = partial_.append(part.text).substr(0, kept_bytes);
  tail_ = part.tail;
}

void LineSplitter::finish() {
  if (partial_.empty()) return;
  const std::string text = std::exchange(partial_, {});
  const std::string tail = std::exchange(tail_, {});
  handler_({.text = text, .tail = tail});
}

void LineSplitter::keep(std::string_view part) {
  if (tail_.empty() && partial_.size() + part.size() <= limit_) {
    // In long steps, so that little is copied. Pages cost nothing until they are written.
    if (const std::size_t size = partial_.size() + part.size(); size > partial_.capacity())
      partial_.reserve(std::min(4 * size, limit_));
    partial_ += part;
    return;
  }
  if (tail_.empty()) {
    tail_ = last_bytes(partial_);
    partial_ = (partial_.substr(0, kept_bytes).append(part)).substr(0, kept_bytes);
    partial_.shrink_to_fit();
  }
  tail_ = std::string(last_bytes(tail_.append(part)));
}

Task<std::string_view> read_some(Stream& stream, std::size_t most) {
  // Only one task runs at a time, so all streams can share it.
  static std::array<char, std::size_t{64} << 10U> buffer;
  while (true) {
    // Waiting first gives every other stream its turn, however fast this one is.
    co_await stream.readable();
    errno = 0;
    const ssize_t count = read(stream.fd(), buffer.data(), std::min(most, buffer.size()));
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    co_return std::string_view(buffer.data(), count < 0 ? 0 : static_cast<std::size_t>(count));
  }
}

Task<Result<std::string>> read_all(Fd fd, std::size_t limit) {
  Stream stream(std::move(fd));
  std::string text;
  while (text.size() <= limit) {
    const std::string_view bytes = co_await read_some(stream);
    if (bytes.empty()) co_return text;
    text += bytes;
  }
  co_return fail("printed more than the limit of {} MiB", limit >> 20U);
}

Task<> read_lines(Fd fd, LineSplitter lines) {
  Stream stream(std::move(fd));
  while (true) {
    const std::string_view bytes = co_await read_some(stream);
    if (bytes.empty()) break;
    lines.feed(bytes);
  }
  lines.finish();
}

}  // namespace toolgate::inline base
