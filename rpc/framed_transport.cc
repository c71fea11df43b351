#include "rpc/framed_transport.h"

#include <algorithm>
#include <charconv>

#include "base/async/line_reader.h"
#include "base/log.h"
#include "base/text.h"
#include "rpc/message.h"

namespace toolgate::rpc {
namespace {

constexpr std::size_t max_frame_header_bytes = 4096;

Result<std::size_t> frame_length(std::string_view header) {
  constexpr std::string_view name = "content-length:";
  for (const std::string_view written : split(header, '\n')) {
    const std::string line = replace_all(ascii_lower(written), " ", "");
    if (!line.starts_with(name)) continue;
    std::size_t length = 0;
    const auto [rest, problem] =
        std::from_chars(line.data() + name.size(), line.data() + line.size(), length);
    if (problem == std::errc() && *rest == '\r' && length > 0) return length;
  }
  return fail("a message has no valid Content-Length: {}", visible(cut(header, 200)));
}

}  // namespace

FramedTransport::FramedTransport(Fd input, Fd output)
    : input_(std::move(input)), output_(std::move(output)) {}

Task<> FramedTransport::receive(Receiver& receiver) {
  while (true) {
    co_await output_.backlog_below(max_message_bytes);
    std::string_view bytes = co_await read_some(input_);
    if (bytes.empty()) co_return;
    while (!bytes.empty()) {
      if (missing_ > 0) {
        take_body(bytes, receiver);
      } else if (const Result<> taken = take_header(bytes); !taken) {
        log_line(taken.error().message);
        co_return;
      }
    }
    co_await idle();
  }
}

Result<> FramedTransport::take_header(std::string_view& bytes) {
  header_ += bytes.front();
  bytes.remove_prefix(1);
  if (header_.size() > max_frame_header_bytes)
    return fail("a message's header is past the limit of {} bytes", max_frame_header_bytes);
  if (!header_.ends_with("\r\n\r\n")) return {};
  const auto length = frame_length(std::exchange(header_, {}));
  TOOLGATE_CHECK(length);
  missing_ = length_ = *length;
  return {};
}

void FramedTransport::take_body(std::string_view& bytes, Receiver& receiver) {
  const std::string_view part = bytes.substr(0, missing_);
  const bool is_oversize = length_ > max_message_bytes;
  if (!is_oversize || body_.size() < max_frame_header_bytes) body_ += part;
  bytes.remove_prefix(part.size());
  missing_ -= part.size();
  if (missing_ > 0) return;
  const std::string body = std::exchange(body_, {});
  is_oversize ? receiver.on_oversize(body, part) : receiver.on_message(body, nullptr);
}

void FramedTransport::send(std::string message) {
  // The one thing that a peer says by itself, and for which this protocol has another name.
  if (const Json view = Json::trusted(message);
      view["method"].string() == "notifications/cancelled") {
    message = write_notification("$/cancelRequest",
                                 JsonObject().raw("id", view["params"]["requestId"].raw()).take());
  }
  output_.write(format("Content-Length: {}\r\n\r\n", message.size()));
  output_.write(std::move(message));
}

}  // namespace toolgate::rpc
