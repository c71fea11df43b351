#include <gmock/gmock.h>

#include "base/json.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using enum Verdict;
using testing::HasSubstr;

// The stricter of the verdicts on the connection and on the request.
Verdict brokered(const World& world, std::string_view method, std::string_view path) {
  const std::string arguments = JsonObject()
                                    .string("host", "a.test")
                                    .integer("port", 443)
                                    .string("method", method)
                                    .string("path", path)
                                    .take();
  return std::max(world.call("host::connect", arguments), world.call("host::request", arguments));
}

Verdict pushed(const World& world, const std::string& branch) {
  return world.call("host::push", JsonObject()
                                      .string("remote", "a.test:b")
                                      .raw("branches", json_string_array({branch}))
                                      .take());
}

TEST(Requests, ThatNoRuleNamesGetTheDefault) {
  const World world(R"(net.allow = ["GET,HEAD a.test", "POST a.test/repos/acme/*/issues"])");
  EXPECT_EQ(brokered(world, "HEAD", "/"), allow);
  EXPECT_EQ(brokered(world, "GET", "/search/100%25up"), allow);
  EXPECT_EQ(brokered(world, "POST", "/repos/acme/app/issues/7/comments"), allow);
  for (const char* path : {"/repos/acme/app", "/repos/other/app/issues", "/repos/acme/a%2fb/issues",
                           "/Repos/acme/app/issues"})
    EXPECT_EQ(brokered(world, "POST", path), ask) << path;
  EXPECT_EQ(brokered(world, "POST", "/repos/acme/app/issues/../../x"), deny);
  EXPECT_EQ(brokered(World("net = { default = 'deny', allow = 'GET a.test' }"), "PUT", "/"), deny);
}

TEST(Requests, MeetTheRulesOnTheirHostToo) {
  EXPECT_EQ(brokered(World("net = { allow = 'GET a.test', deny = '*.test' }"), "GET", "/"), deny);
  EXPECT_EQ(brokered(World("net = { allow = 'GET a.test', ask = 'a.test' }"), "GET", "/"), ask);
  EXPECT_EQ(brokered(World("net.deny = 'POST a.test'"), "GET", "/"), ask);
  const World world("net = { allow = 'a.test', deny = ['a.test', '!GET a.test/**/open'] }");
  EXPECT_EQ(brokered(world, "GET", "/a/b/open"), allow);
  EXPECT_EQ(brokered(world, "GET", "/a/b"), deny);
}

TEST(Requests, GainNothingFromUntrustedText) {
  World world("");
  world.add_layer(LayerKind::project, nullptr, "net.allow = 'GET a.test'");
  EXPECT_EQ(brokered(world, "GET", "/"), ask);
}

TEST(Requests, OfAnUnknownMethodAskWhereNoBrokerSeesThem) {
  const World world(
      "net = { allow = ['GET a.test', 'b.test'], deny = 'POST b.test' }\nexec.allow = 'curl'");
  const auto verdict = [&](const char* line, bool is_sandboxed) {
    return world.policy()
        ->decide_from({.hold = {.is_sandboxed = is_sandboxed}},
                      Identity(Source::builtin, "", "bash"),
                      Json::trusted(one_argument("command", line)))
        .verdict;
  };
  for (const char* line : {"curl https://a.test/", "curl https://b.test/"}) {
    EXPECT_EQ(verdict(line, true), allow);
    EXPECT_EQ(verdict(line, false), ask);
  }
  EXPECT_EQ(world.fetch("https://a.test/docs"), allow);
}

TEST(Requests, PatternsAreTakenAsPeopleTypeThemOrNameTheirFault) {
  for (const char* text : {"get, head a.test", "GET  a.test/", "GET\u00A0a.test", "a.test/%64ocs"})
    EXPECT_EQ(brokered(World(format("net.allow = '{}'", text)), "GET", "/docs"), allow) << text;
  for (const auto& [text, cause] : {std::pair{"GETT a.test", "no method; use one of GET"},
                                    {"GET https://a.test", "no scheme"},
                                    {"10.0.0.0/8", "mask"},
                                    {"a.test/a?b=c", "query"},
                                    {"a.test/../b", ".."}}) {
    const auto file = parse_policy("p", format("net.deny = '{}'", text));
    ASSERT_FALSE(file) << text;
    EXPECT_THAT(file.error().message, HasSubstr(cause));
  }
}

TEST(Pushes, AreJudgedByTheirBranches) {
  const World world("push = { allow = ['feature/', 'refs/heads/dev'], deny = ['main', 'v*'] }");
  for (const char* branch : {"feature/a/b", "dev"}) EXPECT_EQ(pushed(world, branch), allow);
  for (const char* branch : {"main", "MAIN", "refs/tags/v1"})
    EXPECT_EQ(pushed(world, branch), deny);
  for (const char* branch : {"Dev", "refs/tags/dev", "main/a"})
    EXPECT_EQ(pushed(world, branch), ask);
  EXPECT_FALSE(parse_policy("p", "push.deny = 'origin main'"));
}

}  // namespace
}  // namespace toolgate
