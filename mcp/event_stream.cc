#include "mcp/event_stream.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace toolgate::mcp {

EventReader::EventReader(std::size_t limit, Resumption& resumption, LineSplitter::Handler handler)
    : resumption_(resumption),
      id_(resumption.last_id),
      data_(limit,
            [this, handler = std::move(handler)](Line data) {
              if (type_ == "endpoint") endpoint_ = without_spaces_around(data.text);
              if (type_.empty() && data.text.find_first_not_of(' ') != std::string_view::npos)
                handler(data);
            }),
      lines_(limit, [this](Line line) { on_line(line); }) {}

void EventReader::on_line(Line line) {
  std::string_view text = line.text;
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.empty()) {
    resumption_.last_id = id_;
    data_.finish();
    type_.clear();
    return;
  }

  const std::string_view field = text.substr(0, text.find(':'));
  std::string_view value = text.substr(std::min(field.size() + 1, text.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "data" && line.is_oversize()) {
    data_.feed_oversize({value, line.tail});
  } else if (field == "data") {
    data_.feed(value);
    data_.feed(" ");  // To JSON it is as good as a line feed.
  } else if (field == "event") {
    type_ = value == "message" ? "" : value.substr(0, 64);
  } else if (field == "id" && !line.is_oversize()) {
    id_ = value.substr(0, 1024);
  } else if (std::uint32_t pause = 0;
             field == "retry" &&
             std::from_chars(value.begin(), value.end(), pause).ec == std::errc()) {
    resumption_.pause = Duration(pause);
  }
}

}  // namespace toolgate::mcp
