// Lines, server-sent events and the language server's frames.
#include "base/async/line_reader.h"
#include "base/text.h"
#include "mcp/event_stream.h"
#include "rpc/framed_transport.h"
#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

constexpr std::size_t line_limit = 48;

// Keeps each line, or only that it was too long.
LineSplitter::Handler keep_lines_in(std::vector<std::string>& lines) {
  return [&lines](Line line) { lines.emplace_back(line.is_oversize() ? "\n" : line.text); };
}

template <typename Reader>
void feed_in_pieces(Reader& reader, std::string_view bytes, std::size_t piece) {
  for (std::size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
}

void try_lines(std::string_view bytes, std::size_t piece) {
  std::vector<std::string> lines;
  LineSplitter splitter(line_limit, keep_lines_in(lines));
  feed_in_pieces(splitter, bytes, piece);
  splitter.finish();

  std::vector<std::string> expected;
  for (const std::string_view line : split(bytes, '\n'))
    expected.emplace_back(line.size() > line_limit ? "\n" : line);
  if (expected.back().empty()) expected.pop_back();
  require(lines == expected, "lines are those between line feeds");
}

std::vector<std::string> events_in(std::string_view bytes, std::size_t piece) {
  std::vector<std::string> events;
  mcp::Resumption resumption;
  mcp::EventReader reader(line_limit, resumption, keep_lines_in(events));
  feed_in_pieces(reader, bytes, piece);
  events.push_back(resumption.last_id);
  return events;
}

class FrameCheck final : public rpc::Transport::Receiver {
 public:
  explicit FrameCheck(std::string_view bytes) : rest_(bytes) {}
  virtual ~FrameCheck() = default;

  void on_message(std::string_view text, const rpc::LanePtr& /*lane*/) override {
    rest_.remove_prefix(rest_.find("\r\n\r\n") + 4);
    require(rest_.starts_with(text), "a frame's body is what follows its header");
    rest_.remove_prefix(text.size());
  }
  void on_oversize(std::string_view /*head*/, std::string_view /*tail*/) override {}
  bool awaits(Json /*id*/) const override { return false; }
  void on_lost(Json /*id*/, std::string_view /*why*/) override {}

 private:
  std::string_view rest_;
};

void try_frames(std::string_view bytes) {
  Pipe in = make_pipe().value();
  Pipe out = make_pipe().value();
  require(write_all(in.write.get(), bytes.substr(0, 16'384)), "the input fits a pipe");
  in.write = Fd();
  FrameCheck check(bytes);
  rpc::FramedTransport transport(std::move(in.read), std::move(out.write));
  run_to_end(transport.receive(check));
}

void try_framing(std::string_view input) {
  const std::size_t piece = 1 + take_choice(input, 64);
  try_lines(input, piece);
  require(events_in(input, piece) == events_in(input, input.size() + 1),
          "events do not depend on how the bytes arrive");
  try_frames(input);
}

}  // namespace

FuzzTarget framing_target() {
  return {
      "framing",
      try_framing,
      {"\3{\"id\":1}\n\n" + std::string(60, 'x') + "\nlast",
       "\5\xEF\xBB\xBF: note\r\nid: 7\r\nretry: 50\r\nevent: message\r\ndata: {\r\ndata: }\r\n\r\n",
       "\1Content-Length: 2\r\nContent-Type: json\r\n\r\n{}content-length:3\r\n\r\n[1]"}};
}

}  // namespace toolgate
