// A stream of bytes in both directions. Nothing is queued: a write ends when the bytes are gone.
#pragma once

#include <string>
#include <string_view>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

class Connection {
 public:
  explicit Connection(Fd socket) : stream_(std::move(socket)) {}
  Connection(Connection&&) = default;
  virtual ~Connection() = default;

  // The next bytes, valid until the caller's next wait. Empty at the end.
  Task<std::string_view> read();

  // False if the other side has gone.
  virtual Task<bool> write(std::string_view bytes);

  // Waits for `count` bytes, and leaves them to be read. There are fewer only at the end.
  Task<std::string_view> peek(std::size_t count);

  // The same, but takes exactly those.
  Task<std::string> take(std::size_t count);
  std::string take_peeked(std::size_t count);

  // Waits for the first byte. Unlike `peek`, it leaves that where a TLS library finds it.
  Task<bool> starts_with_tls();

  // Whether it is still open, with nothing to read.
  bool is_quiet() const;

  void end_writing();

  // So that a stream that was cut short does not pass for a whole one.
  void reset_on_close();

 protected:
  virtual Task<std::string_view> receive();
  Stream& stream() { return stream_; }

 private:
  Stream stream_;
  std::string unread_;
  std::string handed_out_;
};

// Copies until `from` ends, and passes that end on. False if `to` went first.
Task<bool> pump(Connection& from, Connection& to);

// Copies just so many. False if either went first, or if `from` sent more.
Task<bool> pump_exactly(Connection& from, Connection& to, std::uint64_t count);

// Until both directions have ended, or one has failed.
Task<> both_ways(Task<bool> one, Task<bool> other);

}  // namespace toolgate::inline base
