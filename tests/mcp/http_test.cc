#include <gmock/gmock.h>

#include "base/net/web_url.h"
#include "mcp/event_stream.h"
#include "mcp/mirrored_headers.h"

namespace toolgate::mcp {
namespace {

using testing::ElementsAre;

TEST(EventReader, GivesTheSameEventsHoweverTheBytesAreCut) {
  const std::string stream =
      ": comment\r\nretry: 250\r\nid: 1\r\ndata: {\r\ndata:}\r\n\r\n"
      "event: other\ndata: skipped\n\nid: 2\ndata:\n\nid: 3\ndata: unfinished\n";
  for (std::size_t size = 1; size <= stream.size(); ++size) {
    Resumption resumption;
    std::vector<std::string> events;
    EventReader reader(100, resumption, [&](Line data) { events.emplace_back(data.text); });
    for (std::size_t at = 0; at < stream.size(); at += size) reader.feed(stream.substr(at, size));
    EXPECT_THAT(events, ElementsAre("{ } ")) << size;
    EXPECT_EQ(resumption.last_id, "2");
    EXPECT_EQ(resumption.pause, Duration(250));
  }
}

TEST(EventReader, AnEventPastTheLimitIsOversizeInOneLineOrInMany) {
  const std::string line = "data: " + std::string(60, 'a') + "\n";
  for (const std::string& event : {line + line, "data: " + std::string(200, 'a') + "\n"}) {
    Resumption resumption;
    std::vector<bool> oversize;
    EventReader reader(100, resumption, [&](Line data) { oversize.push_back(data.is_oversize()); });
    reader.feed(event + "\ndata: 1\n\n");
    EXPECT_THAT(oversize, ElementsAre(true, false));
  }
}

TEST(EventReader, AnIdPastTheLimitIsNotCutToAnother) {
  Resumption resumption;
  EventReader reader(100, resumption, [](Line) {});
  reader.feed(format("id: 1\n\nid: {:2<200}\n\n", ""));
  EXPECT_EQ(resumption.last_id, "1");
}

TEST(MirroredHeaders, WhatIsAddedPassesTheCheckAndNoOtherValueDoes) {
  const auto marked = mirrored_arguments(Json::trusted(
      R"({"inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}})"));
  const auto params_with = [](std::string_view value) {
    return format(R"({{"name":"t","arguments":{{"a":{}}}}})", json_quote(value));
  };
  for (const std::string_view value : {"plain", " padded ", "a\r\nB: c", "é", "=?base64?YQ==?="}) {
    HttpHead head;
    add_mirrored_headers(head, "tools/call", Json::trusted(params_with(value)), marked.value());
    EXPECT_THAT(head.find("mcp-param-a").value_or(""), testing::MatchesRegex("[!-~]+"));
    EXPECT_TRUE(
        check_mirrored_headers(head, "tools/call", Json::trusted(params_with(value)), *marked));
    EXPECT_FALSE(
        check_mirrored_headers(head, "tools/call", Json::trusted(params_with("a")), *marked));
  }
}

TEST(WebUrl, ResolvesReferencesAsABrowserDoes) {
  const WebUrl page = WebUrl::parse("https://a.test/b/c?q#f").value();
  EXPECT_EQ(page.resolve("d"), "https://a.test/b/d");
  EXPECT_EQ(page.resolve("../../d?x=../y"), "https://a.test/d?x=../y");
  EXPECT_EQ(page.resolve("/d/."), "https://a.test/d/");
  EXPECT_EQ(page.resolve("?r"), "https://a.test/b/c?r");
  EXPECT_EQ(page.resolve("//e.test/f"), "https://e.test/f");
  EXPECT_EQ(page.resolve("file:///etc"), "file:///etc");
}

TEST(WebUrl, ATargetHoldsNoSpaceOrLineBreak) {
  EXPECT_EQ(WebUrl::parse("http://a.test:81/a b\r\né%20")->text(),
            "http://a.test:81/a%20b%0D%0A%C3%A9%20");
}

}  // namespace
}  // namespace toolgate::mcp
