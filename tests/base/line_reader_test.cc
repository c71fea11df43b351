#include "base/async/line_reader.h"

#include <gmock/gmock.h>

namespace toolgate {
namespace {

using testing::ElementsAre;

TEST(LineSplitter, FindsTheSameLinesHoweverTheBytesArrive) {
  const std::string_view bytes = "12345\n\n123456789\nab\nlast";
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    std::vector<std::string> lines;
    LineSplitter splitter(5, [&](Line line) {
      lines.push_back(line.is_oversize() ? "oversize" : std::string(line.text));
    });
    for (std::size_t at = 0; at < bytes.size(); at += piece) splitter.feed(bytes.substr(at, piece));
    splitter.finish();
    EXPECT_THAT(lines, ElementsAre("12345", "", "oversize", "ab", "last")) << piece;
  }
}

TEST(LineSplitter, KeepsOnlyTheEndsOfAnOversizeLine) {
  std::string head;
  std::string tail;
  LineSplitter splitter(10'000, [&](Line line) {
    head = line.text;
    tail = line.tail;
  });
  splitter.feed("start");
  for (int i = 0; i < 100; ++i) splitter.feed(std::string(1000, 'x'));
  splitter.feed("end\n");
  EXPECT_TRUE(head.starts_with("start"));
  EXPECT_TRUE(tail.ends_with("end"));
  EXPECT_LT(head.size() + tail.size(), 10'000U);
}

}  // namespace
}  // namespace toolgate
