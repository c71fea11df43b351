#include <gmock/gmock.h>

#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using enum Verdict;
using testing::HasSubstr;

TEST(Defaults, OnlyReadingTheProjectNeedsNoRule) {
  const World world;
  EXPECT_EQ(world.read("README.md"), allow);
  EXPECT_EQ(world.call("builtin::grep", R"({"pattern":"x"})"), allow);
  EXPECT_EQ(world.read("/work/apple/README.md"), ask);
  EXPECT_EQ(world.write("README.md"), ask);
  EXPECT_EQ(world.remove("README.md"), ask);
  EXPECT_EQ(world.fetch("http://wiki.test"), ask);
  EXPECT_EQ(world.decide("mcp:jira:search").deciding().rule.text(), "default");
}

TEST(Tools, DenyBeatsAskBeatsAllow) {
  const World world(R"([tools]
    deny = ["mcp:*:purge*", "!mcp:jira:purge_cache"]
    ask = "mcp:jira:*_sprint"
    allow = "mcp:jira")");
  EXPECT_EQ(world.call("mcp:jira:search"), allow);
  EXPECT_EQ(world.call("mcp:jira:close_sprint"), ask);
  EXPECT_EQ(world.call("mcp:jira:purge_cache"), allow);
  EXPECT_EQ(world.call("mcp:jirafe:search"), ask);
  const JudgedEffect effect = world.decide("mcp:jira:purge_sprint").deciding();
  EXPECT_EQ(effect.rule.text(), "toolgate.toml:2");
  EXPECT_EQ(effect.reason, R"(matches tools.deny "mcp:*:purge*")");
}

TEST(Tools, AnEscapedNameIsNeverAPattern) {
  const World world("tools.allow = ['mcp:s:%2A', 'mcp:s:*A', 'mcp:s:[x]']");
  EXPECT_EQ(world.call("mcp:s:%2A"), allow);
  EXPECT_EQ(world.call("mcp:s:[x]"), allow);
  EXPECT_EQ(world.call("mcp:s:x"), ask);
  EXPECT_EQ(world.call("mcp:s:%3A"), ask);
}

TEST(Tools, OnlyTheAgentsAnswerSurvivesDenyAll) {
  const World world("tools.deny = '*'");
  EXPECT_EQ(world.call("host::StructuredOutput"), allow);
  EXPECT_EQ(world.listed("host::StructuredOutput"), allow);
  EXPECT_EQ(world.call("host:codex:StructuredOutput"), deny);
  EXPECT_EQ(world.read("a"), deny);
}

TEST(Tools, ABuiltInWithUnknownEffectsIsNeverAllowed) {
  EXPECT_EQ(World("tools.allow = '*'").call("builtin::other", R"({"command":"ls"})"), ask);
}

TEST(Tools, OnlyWhatIsDeniedWhateverItsArgumentsIsUnlisted) {
  const World world(R"(tools = { default = "deny", allow = "mcp:s:run", deny = "mcp:s:wipe" }
    rule = [{ tool = ["mcp:s:get", "mcp:s:wipe"], when.id = 1, verdict = "allow" },
            { tool = "mcp:s:*", when.id = 2, verdict = "deny" }])");
  EXPECT_EQ(world.listed("mcp:s:run"), allow);
  EXPECT_EQ(world.listed("mcp:s:get"), ask);
  EXPECT_EQ(world.listed("mcp:s:wipe"), deny);
  EXPECT_EQ(world.listed("mcp:s:other"), deny);
  EXPECT_EQ(world.listed("builtin::read"), allow);
  EXPECT_EQ(world.listed("host::read_resource"), ask);
}

TEST(Conditions, AllowNeedsEveryElementAndDenyAny) {
  const World world(R"(rule = [
    { tool = "mcp:chat", when.rooms = "team/*", verdict = "allow" },
    { tool = "mcp:chat", when.rooms.regex = "(?i)board", verdict = "deny", reason = "Private." }])");
  EXPECT_EQ(world.call("mcp:chat:post", R"({"rooms":["team/a/b","team/\n"]})"), allow);
  EXPECT_EQ(world.call("mcp:chat:post", R"({"rooms":["team/a","all"]})"), ask);
  EXPECT_EQ(world.call("mcp:chat:post", R"({"rooms":[]})"), ask);
  EXPECT_EQ(world.call("mcp:chat:post"), ask);
  EXPECT_EQ(world.decide("mcp:chat:post", R"({"rooms":[1,"team/B\u006fard"]})").deciding().reason,
            "Private.");
}

TEST(Conditions, NestedArgumentsNumbersAndBooleansMustAllHold) {
  const World world(R"(tools.default = "allow"
    rule = [{ tool = "*", when = { job = { size = 10, force = true } }, verdict = "deny" }])");
  EXPECT_EQ(world.call("mcp:a:b", R"({"job":{"size":1e1,"force":true}})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"job":[{"size":10,"force":true}]})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"job":{"size":10,"force":false}})"), allow);
}

TEST(Conditions, AWrongTypeAsksEveryTimeAndLeavesADenyAlone) {
  const std::string rule = "\nrule = [{ tool = '*', when.force = true, verdict = 'deny' }]";
  const Decision decision =
      World("tools.default = 'allow'" + rule).decide("mcp:a:b", R"({"force":"true"})");
  EXPECT_EQ(decision.verdict, ask);
  EXPECT_FALSE(decision.deciding().rememberable);
  EXPECT_EQ(World("tools.default = 'deny'" + rule).call("mcp:a:b", R"({"force":"true"})"), deny);
}

TEST(Conditions, NeitherALineBreakNorRoundingSlipsBy) {
  const World world(R"(rule = [
    { tool = "*", when.a.regex = "^ls .*$", verdict = "allow" },
    { tool = "*", when.b.regex = "rm.*tmp", verdict = "deny" },
    { tool = "*", when.c = 9007199254740992, verdict = "allow" },
    { tool = "*", when.d = 9007199254740992, verdict = "deny" }])");
  EXPECT_EQ(world.call("mcp:a:b", R"({"a":"ls x\nrm y"})"), ask);
  EXPECT_EQ(world.call("mcp:a:b", R"({"b":"rm \ntmp"})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"c":9007199254740993})"), ask);
  EXPECT_EQ(world.call("mcp:a:b", R"({"d":9007199254740993})"), deny);
}

TEST(Conditions, RememberFalseHoldsForTheWholeCall) {
  const World world("rule = [{ tool = 'builtin::write', verdict = 'ask', remember = false }]");
  const Decision decision = world.decide("builtin::write", R"({"path":"a"})");
  ASSERT_EQ(decision.effects.size(), 2);
  for (const JudgedEffect& effect : decision.effects) EXPECT_FALSE(effect.rememberable);
}

TEST(Conditions, TheCauseNamesEveryRuleThatAsks) {
  const World world(R"(tools.ask = "mcp:a"
    rule = [{ tool = "mcp:a:b", when.env = "prod", verdict = "ask" }])");
  EXPECT_EQ(world.decide("mcp:a:b").deciding().cause, "mcp:a");
  EXPECT_EQ(world.decide("mcp:a:b", R"({"env":"prod"})").deciding().cause,
            R"(mcp:a, mcp:a:b when env = "prod")");
}

TEST(Arguments, AKeyThatDiffersOnlyInCaseFromOneThatIsReadDenies) {
  const World world(R"(tools.allow = "*"
    rule = [{ tool = "mcp:db", when.query.sql = "DROP*", verdict = "deny" }])");
  const std::pair<const char*, const char*> calls[] = {
      {"builtin::read", R"({"path":"a","PATH":"b"})"},
      {"mcp:any:open", R"({"File":"a"})"},
      {"mcp:any:open", R"({"ſource":"a"})"},
      {"mcp:db:run", R"({"query":{"sql":"x","Sql":"DROP"}})"},
      {"host::read_resource", R"({"server":"s","uri":"a:b","URI":"c:d"})"},
  };
  for (const auto& [identity, arguments] : calls) {
    const Decision decision = world.decide(identity, arguments);
    EXPECT_EQ(decision.verdict, deny) << arguments;
    EXPECT_THAT(decision.deciding().reason, HasSubstr("differs only in case"));
  }
  EXPECT_EQ(world.call("mcp:any:open", R"({"filePath":"a","x":1,"X":2})"), allow);
}

TEST(Arguments, TellingNamesAreHeldAgainstWhatIsDenied) {
  const World world("tools.allow = '*'\nread.deny = '*.key'\nnet.deny = 'vault.test'");
  EXPECT_EQ(world.call("mcp:a:b", R"({"files":["a","tls.key"]})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"uri":"file:///srv/tls%2Ekey"})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"source":"https://vault.test/x"})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"url":"postgres://me@vault.test:5432/db"})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"url":" ht\ttps://vault.test"})"), deny);
  EXPECT_EQ(world.call("mcp:a:b", R"({"note":"tls.key","path":"/etc/motd","url":"/a"})"), allow);
  EXPECT_EQ(world.call("mcp:a:b", R"({"path":".git/config"})"), ask);
  EXPECT_EQ(world.call("mcp:a:b", R"({"path":"~/.config/toolgate/policy.toml"})"), ask);
}

TEST(Arguments, AMappingSaysWhatTheyMean) {
  const World world(R"(tools.allow = "*"
    read.deny = "*.key"
    [servers.wiki]
    cwd = "pages"
    effects = { export = { read = ["a", "b"], write = "to" }, lookup = {} }
    write.allow = "pages/out")");
  EXPECT_EQ(world.call("mcp:wiki:export", R"({"a":"x","b":["y"],"to":"out/z"})"), allow);
  EXPECT_EQ(world.call("mcp:wiki:export", R"({"a":"x","b":[1,"y.key"],"to":"out/z"})"), deny);
  EXPECT_EQ(world.call("mcp:wiki:lookup", R"({"path":"y.key"})"), allow);
  EXPECT_EQ(world.write("pages/out/z"), ask);
  const Decision missing = world.decide("mcp:wiki:export", R"({"a":"x","to":"out/z"})");
  EXPECT_EQ(missing.verdict, ask);
  EXPECT_FALSE(missing.deciding().rememberable);
}

TEST(Presets, ArePickedByProgramOrPackage) {
  const World world(R"(tools.allow = "*"
    read.deny = "*.key"
    servers.git = { command = "uvx", args = ["mcp-server-git==1.0"] }
    servers.web = { command = "python3", args = ["-m", "mcp_server_fetch"] }
    servers.hub = { command = "/opt/github-mcp-server" }
    servers.tab = { command = "npx", args = ["@playwright/mcp@latest"] }
    servers.not = { command = "my-mcp-server-fetch" })");
  EXPECT_EQ(world.call("mcp:git:git_commit", R"({"repo_path":"."})"), ask);
  EXPECT_EQ(
      world.decide("mcp:git:git_add", R"({"repo_path":"lib","files":["a.key"]})").deciding().target,
      "/work/app/lib/a.key");
  EXPECT_EQ(world.call("mcp:web:fetch", R"({"url":"https://a.test"})"), ask);
  EXPECT_EQ(world.call("mcp:not:fetch", R"({"url":"https://a.test"})"), allow);
  EXPECT_EQ(world.call("mcp:hub:get_file_contents", R"({"path":"a.key"})"), allow);
  EXPECT_EQ(world.call("mcp:tab:browser_snapshot"), allow);
  EXPECT_EQ(world.call("mcp:tab:browser_snapshot", R"({"filename":"a.md"})"), ask);
}

TEST(Presets, NothingThatGitHubsServerNamesIsALocalFile) {
  const World world(R"(tools.allow = "*"
    read.deny = "*.key"
    servers.local.command = "github-mcp-server"
    servers.hosted.url = "https://api.githubcopilot.com/mcp/x/repos"
    servers.relayed = { command = "npx", args = ["mcp-remote", "https://api.githubcopilot.com/mcp"] }
    servers.other.url = "https://api.githubcopilot.com.example.test/mcp")");
  const std::pair<const char*, const char*> arguments[] = {
      {"add_comment_to_pending_review", "path"},
      {"add_pull_request_review_comment", "path"},
      {"create_gist", "filename"},
      {"create_or_update_file", "path"},
      {"delete_file", "path"},
      {"get_file_blame", "path"},
      {"get_file_contents", "path"},
      {"list_commits", "path"},
      {"push_files", "files"},
      {"update_gist", "filename"}};
  for (const auto& [tool, key] : arguments) {
    for (const std::string_view server : {"local", "hosted", "relayed", "other"}) {
      EXPECT_EQ(world.call(format("mcp:{}:{}", server, tool), one_argument(key, "a.key")),
                server == "other" ? deny : allow)
          << server << " " << tool;
    }
  }
}

TEST(Hosts, APatternNamesHostsAndPorts) {
  const World world(R"([net]
    allow = ["Wiki.test.", "*.cdn.test", "db.test:5000", "2001:db8::1"]
    deny = ["admin.cdn.test", "192.0.2.7"])");
  const std::pair<const char*, Verdict> cases[] = {
      {"HTTP://WIKI.test./a#b", allow},
      {"https://wiki.test:444", ask},
      {"https://a.wiki.test", ask},
      {"https://wiki.test.evil.test", ask},
      {"https://wiki.test@evil.test", ask},
      {"https://evil.test#@wiki.test", ask},
      {"https://x.y.cdn.test", allow},
      {"https://cdn.test", ask},
      {"https://admin.cdn.test:1", deny},
      {"http://db.test:5000", allow},
      {"http://db.test", ask},
      {"http://[2001:DB8:0::1]/", allow},
      {"http://[::ffff:192.0.2.7]:8/", deny},
  };
  for (const auto& [url, verdict] : cases) EXPECT_EQ(world.fetch(url), verdict) << url;
}

TEST(Hosts, AUrlThatParsersMayReadDifferentlyIsDenied) {
  const World world("net.default = 'allow'");
  for (const char* url : {"ftp://a.test", "a.test", "http:a.test", "http://", "http://a.test:99999",
                          "http://a.test\\@b.test", "http://a%2Etest", "http://3221225991",
                          "http://0xc0.0.2.7", "http://192.0.2.07", "http://a。test", "http://["}) {
    EXPECT_EQ(world.fetch(url), deny) << url;
  }
}

TEST(Operations, AFileResourceIsAReadAndAnyOtherTakesTheDefault) {
  const World world(R"(tools.default = "deny"
    net.deny = "vault.test"
    servers.s = { default = "allow", read.deny = "*.key" })");
  const auto resource = [&](std::string_view server, std::string_view uri) {
    return world.call("host::read_resource",
                      JsonObject().string("server", server).string("uri", uri).take());
  };
  EXPECT_EQ(resource("t", "file:///work/app/a%20b.key"), allow);
  EXPECT_EQ(resource("s", "FILE://localhost/work/app/a.%6Bey"), deny);
  EXPECT_EQ(resource("s", "file:///work/app/a.key?x"), deny);
  EXPECT_EQ(resource("s", "file://a.key"), deny);
  EXPECT_EQ(resource("s", "file:///work/app/a%00"), deny);
  EXPECT_EQ(resource("s", "file:///work/app/a%2Fb/../c"), ask);
  EXPECT_EQ(resource("s", "note://1"), allow);
  EXPECT_EQ(resource("t", "note://1"), deny);
  EXPECT_EQ(resource("s", "https://other.test"), allow);
  EXPECT_EQ(resource("s", "https://vault.test"), deny);
  EXPECT_EQ(world.call("host::sampling", R"({"server":"s"})"), allow);
  EXPECT_EQ(world.call("host::sampling", R"({"server":"t"})"), deny);
}

}  // namespace
}  // namespace toolgate
