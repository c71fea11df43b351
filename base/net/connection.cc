#include "base/net/connection.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/async/line_reader.h"

namespace toolgate::inline base {
namespace {

Task<> report_end(Task<bool> direction, int& open, Future<> done) {
  const bool succeeded = co_await direction;
  if (--open == 0 || !succeeded) done.resolve();
}

}  // namespace

Task<std::string_view> Connection::read() {
  if (unread_.empty()) return receive();
  handed_out_ = std::exchange(unread_, {});
  return ready<std::string_view>(handed_out_);
}

Task<bool> Connection::write(std::string_view bytes) {
  std::string kept;
  while (!bytes.empty()) {
    const ssize_t count = send(stream_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) co_return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    if (bytes.empty()) break;
    // The bytes may be in the buffer that all readers share.
    if (kept.empty()) bytes = kept.assign(bytes);
    co_await stream_.writable();
  }
  co_return true;
}

Task<std::string_view> Connection::peek(std::size_t count) {
  while (unread_.size() < count) {
    const std::string_view more = co_await receive();
    if (more.empty()) break;
    unread_ += more;
  }
  co_return unread_;
}

Task<std::string> Connection::take(std::size_t count) {
  co_await peek(count);
  co_return take_peeked(count);
}

std::string Connection::take_peeked(std::size_t count) {
  std::string taken = unread_.substr(0, count);
  unread_.erase(0, count);
  return taken;
}

Task<bool> Connection::starts_with_tls() {
  constexpr char handshake = 0x16;
  char byte = 0;
  while (unread_.empty() && recv(stream_.fd(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN)
    co_await stream_.readable();
  co_return byte == handshake;
}

bool Connection::is_quiet() const {
  char byte = 0;
  return unread_.empty() && recv(stream_.fd(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

void Connection::end_writing() {
  shutdown(stream_.fd(), SHUT_WR);
}

void Connection::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(stream_.fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Task<std::string_view> Connection::receive() {
  return read_some(stream_);
}

Task<bool> pump(Connection& from, Connection& to) {
  while (true) {
    const std::string_view bytes = co_await from.read();
    if (bytes.empty() && errno == ECONNRESET) {
      to.reset_on_close();
      co_return false;
    }
    if (bytes.empty()) break;
    const bool written = co_await to.write(bytes);
    if (!written) co_return false;
  }
  to.end_writing();
  co_return true;
}

Task<bool> pump_exactly(Connection& from, Connection& to, std::uint64_t count) {
  while (count > 0) {
    const std::string_view bytes = co_await from.read();
    if (bytes.empty()) {
      to.reset_on_close();
      co_return false;
    }
    const bool written = co_await to.write(bytes.substr(0, count));
    if (!written || bytes.size() > count) co_return false;
    count -= bytes.size();
  }
  co_return true;
}

Task<> both_ways(Task<bool> one, Task<bool> other) {
  int open = 2;
  const Future<> done;
  TaskSet directions;
  directions.start(report_end(std::move(one), open, done));
  directions.start(report_end(std::move(other), open, done));
  co_await done;
}

}  // namespace toolgate::inline base
