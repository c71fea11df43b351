#include "rpc/stdio_transport.h"

#include "base/async/line_reader.h"
#include "rpc/message.h"

namespace toolgate::rpc {
namespace {

// So few calls are taken at a time that they stay in the processor's cache until their replies.
constexpr std::size_t burst_bytes = std::size_t{12} << 10U;
constexpr std::size_t long_message_bytes = std::size_t{256} << 10U;

}  // namespace

StdioTransport::StdioTransport(Fd input, Fd output)
    : input_(std::move(input)), output_(std::in_place, std::move(output)) {}

Task<> StdioTransport::receive(Receiver& receiver) {
  LineSplitter lines(max_message_bytes, [&receiver](Line line) {
    if (line.is_oversize()) {
      receiver.on_oversize(line.text, line.tail);
    } else if (line.text.find_first_not_of(" \t\r") != std::string_view::npos) {
      receiver.on_message(line.text, nullptr);
    }
  });
  while (true) {
    if (downstream_ != nullptr && downstream_->backlog() >= max_message_bytes) {
      co_await downstream_->backlog_below(max_message_bytes);
    }
    const std::string_view bytes =
        co_await read_some(input_, burst_bytes + lines.unfinished_bytes());
    if (bytes.empty()) break;
    {
      const Arrival arrival;
      lines.feed(bytes);
    }
    if (lines.unfinished_bytes() > long_message_bytes) input_.widen();
    co_await idle();  // What these lines set off is sent before the next wait is set up.
  }
  lines.finish();
}

void StdioTransport::send(std::string message) {
  if (!output_) return;
  put_on_one_line(message);
  message += '\n';
  output_->write(std::move(message));
}

std::size_t StdioTransport::backlog() const {
  return output_ ? output_->backlog() : 0;
}

Task<> StdioTransport::backlog_below(std::size_t bytes) {
  if (output_) co_await output_->backlog_below(bytes);
}

}  // namespace toolgate::rpc
