#include "identity/identity.h"

#include <algorithm>
#include <set>

#include <gmock/gmock.h>

#include "identity/definition.h"
#include "identity/wire_names.h"

namespace toolgate {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::MatchesRegex;

std::vector<std::string> all_texts(std::string_view alphabet, std::size_t longest) {
  std::vector<std::string> texts{""};
  for (std::size_t i = 0; texts[i].size() < longest; ++i) {
    for (const char letter : alphabet) texts.push_back(texts[i] + letter);
  }
  return texts;
}

Naming tool(std::string origin, std::string name, bool prefixed = true) {
  return {Identity(Source::mcp, std::move(origin), std::move(name)), prefixed};
}

TEST(Identity, EscapesWhatCouldActAsAPattern) {
  EXPECT_EQ(Identity(Source::mcp, "a:b", "*?\\/%\n\xC2\x85é").text(),
            "mcp:a%3Ab:%2A%3F%5C%2F%25%0A%C2%85é");
}

TEST(Identity, EveryNameHasExactlyOneSpelling) {
  for (const std::string& text : all_texts("%2Aa*:", 5)) {
    const Identity made(Source::host, text, text + "x");
    const auto read_back = Identity::parse(made.text());
    ASSERT_TRUE(read_back) << text;
    EXPECT_EQ(read_back->origin(), text);
    if (const auto parsed = Identity::parse("host::" + text)) {
      EXPECT_EQ(parsed->text(), "host::" + text);
    }
  }
}

TEST(Identity, RefusesOtherSpellings) {
  for (const auto* text : {"mcp:a", "mcp:a:b:c", "MCP:a:b", "mcp::b", "mcp:a:", "builtin:x:read",
                           "mcp:a:%2a", "mcp:a:%61", "mcp:a:b*"}) {
    EXPECT_FALSE(Identity::parse(text)) << text;
  }
}

TEST(WireNames, ArePlainWhereNothingClashes) {
  EXPECT_THAT(wire_names({tool("Git.Hub", "get-issue"), tool("fs", "Own.Name", false)}, "status"),
              ElementsAre("git_hub__get_issue", "Own.Name"));
}

TEST(WireNames, AreShortDistinctAndIndependentOfOrder) {
  std::vector<Naming> tools{tool("a", std::string(60, 'x')), tool("a", std::string(61, 'x')),
                            tool("a", "status", false), tool("b", "same", false),
                            tool("c", "same", false)};
  for (const std::string& origin : all_texts("a_", 3)) {
    for (const std::string& name : all_texts("a_-", 2))
      tools.push_back(tool(origin + "s", name + "t"));
  }
  const std::vector<std::string> names = wire_names(tools, "status");
  EXPECT_THAT(names, Each(MatchesRegex("[a-z0-9_]{1,48}")));
  std::set<std::string> distinct(names.begin(), names.end());
  EXPECT_TRUE(distinct.insert("status").second);
  EXPECT_EQ(distinct.size(), tools.size() + 1);
  std::ranges::reverse(tools);
  EXPECT_THAT(wire_names(tools, "status"), testing::ElementsAreArray(names.rbegin(), names.rend()));
}

TEST(WireNames, AServerCannotTakeAnothersHashedName) {
  const Naming long_one = tool("a", std::string(60, 'x'));
  const std::string hashed = wire_names({long_one}, "").front();
  EXPECT_THAT(wire_names({long_one, tool("b", hashed, false)}, ""),
              ElementsAre(hashed, testing::Ne(hashed)));
}

TEST(DefinitionDigest, ChangesWithMeaningAndNotWithSpelling) {
  const auto digest = [](std::string_view text) { return definition_digest(Json::trusted(text)); };
  EXPECT_EQ(digest(R"({"name":"a","description":"b"})"),
            digest(R"({ "description": "\u0062", "name": "a" })"));
  EXPECT_NE(digest(R"({"name":"a","description":"b"})"),
            digest(R"({"name":"a","description":"c"})"));
}

}  // namespace
}  // namespace toolgate
