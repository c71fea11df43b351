// Splits what arrives on a descriptor into lines of bounded length.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/async/event_loop.h"

namespace toolgate::inline base {

struct Line {
  std::string_view text;  // Without its line feed. Only the start of a line past the limit.
  std::string_view tail;  // The end of a line past the limit; otherwise empty.

  bool is_oversize() const { return !tail.empty(); }
};

// Pure framing. A line that arrives in one piece is not copied.
class LineSplitter {
 public:
  using Handler = std::function<void(Line)>;

  LineSplitter(std::size_t limit, Handler handler) : limit_(limit), handler_(std::move(handler)) {}

  void feed(std::string_view bytes);

  // Takes in the two ends of something that was too long already.
  void feed_oversize(Line part);
  // Hands over a last line that has no line feed.
  void finish();
  std::size_t unfinished_bytes() const { return partial_.size(); }

 private:
  void keep(std::string_view part);

  std::size_t limit_;
  Handler handler_;
  std::string partial_;
  std::string tail_;
};

// Waits for the next bytes, which stay valid until the caller's next wait. Empty at the end,
// and then errno tells a failure from a clean one.
Task<std::string_view> read_some(Stream& stream, std::size_t most = std::size_t{64} << 10U);

Task<Result<std::string>> read_all(Fd fd, std::size_t limit);

// Feeds the splitter to the end of the stream.
Task<> read_lines(Fd fd, LineSplitter lines);

}  // namespace toolgate::inline base
