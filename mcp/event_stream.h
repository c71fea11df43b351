// Reads server-sent events.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/async/line_reader.h"

namespace toolgate::mcp {

// What a stream said about taking it up again.
struct Resumption {
  std::string last_id;
  std::optional<Duration> pause;
};

class EventReader {
 public:
  // The handler gets the data of each `message` event that has any, as a line that may be oversize.
  EventReader(std::size_t limit, Resumption& resumption, LineSplitter::Handler handler);
  EventReader(const EventReader&) = delete;
  EventReader& operator=(const EventReader&) = delete;

  void feed(std::string_view bytes) { lines_.feed(bytes); }
  // Where a server of the HTTP+SSE transport has said that it takes messages. Empty until then.
  const std::string& endpoint() const { return endpoint_; }

 private:
  void on_line(Line line);

  Resumption& resumption_;
  std::string id_;
  std::string type_;  // Empty for a message.
  std::string endpoint_;
  LineSplitter data_;  // Joins the data lines of one event, within the limit.
  LineSplitter lines_;
};

}  // namespace toolgate::mcp
