#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string error_in(std::string_view text) {
  const auto file = parse_policy("p.toml", text);
  return file ? "" : file.error().message;
}

TEST(PolicyFile, AMistypedKeyIsLocatedAndCorrected) {
  EXPECT_EQ(error_in("[write]\n  alow = ['src']"),
            R"(p.toml:2:3: unknown key "alow"; did you mean "allow"?)");
}

TEST(PolicyFile, AllProblemsShowInOrderOfLine) {
  const std::string error = error_in("write.deny = [1]\nread.default = 'nope'\nbanana = 1");
  EXPECT_THAT(split(error, '\n'),
              testing::ElementsAre(StartsWith("p.toml:1:15: "), StartsWith("p.toml:2:16: "),
                                   StartsWith("p.toml:3:1: ")));
}

TEST(PolicyFile, AFloodOfProblemsIsCutShort) {
  std::string text;
  for (int key = 0; key < 100; ++key) text += format("key{} = 1\n", key);
  EXPECT_EQ(split(error_in(text), '\n').size(), 21);
  EXPECT_THAT(error_in(text), HasSubstr("80 more problems"));
}

TEST(PolicyFile, EachMistakeNamesItsFix) {
  constexpr std::pair<std::string_view, std::string_view> mistakes[] = {
      {"read.deny = ['a'", "not valid TOML"},
      {R"(read.deny = ["a\.b"])", "single quotes"},
      {"version = 2", "version = 1"},
      {"version = '1'", "a whole number"},
      {"read = 'deny'", "a table"},
      {"read.default = true", "a verdict"},
      {"read.default = 'denied'", "allow, ask, deny"},
      {"tool.allow = '*'", R"(did you mean "tools")"},
      {"ask_timeout = 30", R"("30s")"},
      {"ask_timeout = '5 minutes'", "ms, s, m or h"},
      {"tools.deny = 'mcp__jira__close'", "mcp:jira:close"},
      {"tools.deny = 'mcp:a:b:c'", "%3A"},
      {"tools.deny = 'mcp:a:'", "last colon"},
      {"tools.deny = 'mcp::b'", "origin is empty"},
      {"tools.deny = 'mcp:a:b?'", "only wildcard"},
      {"tools.deny = 'builtin:read'", "builtin::read"},
      {"tools.deny = 'builtin::remove'", "delete"},
      {"read.deny = ''", "empty"},
      {"read.deny = '*.{pem,key}'", "one pattern for each"},
      {"read.deny = '$HOME/notes'", "~/"},
      {"read.deny = '~root/notes'", "absolute path"},
      {R"(read.deny = 'src\keys')", "write /"},
      {"read.deny = 'notes '", "space"},
      {"read.deny = 'a[bc'", "never closed"},
      {"read.deny = '[[:digit:]]'", "range"},
      {"read.deny = '*/../a'", "follows a wildcard"},
      {"net.deny = 'https://a.test'", "no scheme"},
      {"net.deny = '*a.test'", "*.example.org"},
      {"net.deny = '.a.test'", "*.example.org"},
      {"net.deny = 'a.test:0'", "65535"},
      {"net.deny = 'bücher.test'", "xn--"},
      {"net.deny = '192.0.2'", "four decimal"},
      {"rule = [{ tool = '*' }]", R"("verdict" is missing)"},
      {"rule = [{ verdict = 'ask' }]", R"("tool" is missing)"},
      {"rule = [{ tool = '*', verdict = 'ask', when.a.regex = '(?=x)' }]", "RE2"},
      {"rule = [{ tool = '*', verdict = 'ask', when.a = ['x'] }]", "no argument can match"},
      {"rule = [{ tool = '*', verdict = 'ask', when.a = { regex = 'x', i = true } }]", "(?i)"},
      {"servers.a.command = ['node', 'a.js']", R"("args")"},
      {"servers.a.preset = 'filesytem'", R"(did you mean "filesystem")"},
      {"servers.a.effects.b.reads = 'path'", R"(did you mean "read")"},
      {"servers.a.tools.deny = '*'", "unknown key"},
      {"servers.''.command = 'a'", "name is empty"},
      {"agents.a.servers.b.command = 'c'", "unknown key"},
      {"hooks.before = [{ command = [] }]", "no program"},
      {"hooks.pre = []", "before, after"},
  };
  for (const auto& [text, fix] : mistakes) {
    EXPECT_THAT(error_in(text), testing::AllOf(StartsWith("p.toml:1:"), HasSubstr(fix))) << text;
  }
}

TEST(PolicyFile, ARemoteServerIsChecked) {
  EXPECT_THAT(error_in("servers.a.url = 'ftp://a.test'"), HasSubstr("http://"));
  EXPECT_THAT(error_in("servers.a = { url = 'https://a.test', command = 'a' }"),
              HasSubstr("not both"));
  EXPECT_THAT(error_in("servers.a.headers.'A B' = 'c'"), HasSubstr("cannot name a header"));
  EXPECT_THAT(error_in("servers.a.oauth.callback_port = 70000"), HasSubstr("takes a port"));
}

TEST(PolicyFile, TextFromAWindowsEditorIsRead) {
  const World world("\xEF\xBB\xBFversion = 1\r\n[write]\r\ndefault = 'DENY'\r\nallow = 'out'\r\n");
  EXPECT_EQ(world.write("out/a"), Verdict::allow);
  EXPECT_EQ(world.decide("builtin::write", R"({"path":"a"})").deciding().rule.text(),
            "toolgate.toml:3");
}

TEST(PolicyFile, Utf16IsNamedAsTheCause) {
  EXPECT_THAT(error_in({"\xFF\xFE[\0r\0", 6}), HasSubstr("UTF-16"));
  EXPECT_THAT(error_in({"[\0r\0", 4}), HasSubstr("UTF-16"));
}

TEST(PolicyFile, ALetterOutsideQuotesIsLocated) {
  for (const std::string_view letter : {"é", "ф", "\u2C00", "\uFB01"})
    EXPECT_THAT(error_in(format("a{} = 1", letter)), StartsWith("p.toml:1:2: not valid TOML"));
}

TEST(PolicyFile, SizeAndNestingAreBounded) {
  EXPECT_THAT(error_in(std::string(max_policy_bytes + 1, '\n')), HasSubstr("16 MiB"));
  EXPECT_THAT(error_in("a = " + std::string(100'000, '[')), StartsWith("p.toml:1:"));
  std::string key;
  for (int part = 0; part < 100'000; ++part) key += "','.";
  EXPECT_THAT(error_in(key + "a = 1"), HasSubstr("128 parts"));
}

TEST(PolicyFile, DamagedTextIsAcceptedOrLocated) {
  const std::string intact = R"(version = 1
[read]
deny = ["*.key", '!a/[b-c]?']
[[rule]]
tool = "mcp:a:*"
when = { a = { regex = 'x+' }, b.c = 1.5, d = true }
verdict = "ask"
[servers.a]
command = """a"""
net.allow = ["*.a.test:8", "[::1]"]
)";
  constexpr std::string_view bytes = "[]{}\"'\\=.,#\n\r*!:/-+0a \xFF";
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    std::string text = intact;
    for (int edit = 0; edit < 2; ++edit)
      text[random() % text.size()] = bytes[random() % bytes.size()];
    if (const std::string error = error_in(text); !error.empty()) {
      ASSERT_THAT(error, StartsWith("p.toml:")) << text;
    } else {
      World(text).read("a/b");
    }
  }
}

}  // namespace
}  // namespace toolgate
