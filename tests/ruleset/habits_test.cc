#include <gmock/gmock.h>

#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using Case = std::pair<const char*, const char*>;

std::string list_of(std::string_view key, std::string_view pattern) {
  return format("{} = [{}]\n", key, json_quote(pattern));
}

Verdict running(const World& world, std::string_view line) {
  return world.call("builtin::bash", one_argument("command", line));
}

TEST(Habits, ADenyOfACommandHoldsHoweverItWasTyped) {
  for (const auto& [pattern, line] : {
           Case{"git push:*", "git push origin main"},
           Case{"git {push,pull}", "git pull"},
           Case{"rake db:*", "rake db:drop"},
           Case{"curl:*", "curl --version"},
           Case{"git\u00A0push", "git push"},
           Case{"git pu\u200Bsh\u200B", "git push"},
           Case{"git push \u2013force", "git push --force"},
           Case{"git push \u2014force\u2011with\u2011lease", "git push --force-with-lease"},
           Case{"git push \u2013\u2013force", "git push --force"},
           Case{"make \u2013j", "make -j"},
           Case{"git commit -m \u201Cwip\u201D", "git commit -m wip"},
           Case{"git push, git reset", "git reset"},
           Case{"'git push'", "git push"},
           Case{"git push # never", "git push"},
           Case{"^git push.*", "git push origin"},
           Case{"git push$", "git push"},
       }) {
    const World world("exec.default = 'allow'\n" + list_of("exec.deny", pattern));
    EXPECT_EQ(running(world, line), Verdict::deny) << pattern;
    EXPECT_EQ(running(world, "git status"), Verdict::allow) << pattern;
  }
}

TEST(Habits, ADenyOfAPathHoldsHoweverItWasTyped) {
  for (const auto& [pattern, path] : {
           Case{"/secrets", "secrets/key"},
           Case{"/secrets", "/secrets/key"},
           Case{"/*.pem", "a.pem"},
           Case{"Read(.env)", ".env"},
           Case{"Read(/config/keys/**)", "config/keys/a"},
           Case{"Read(//srv/keys)", "/srv/keys/a"},
           Case{".env, .env.local", ".env.local"},
           Case{".env;*.pem", "a.pem"},
           Case{".env *.pem", "a.pem"},
           Case{".env\u00A0", ".env"},
           Case{"\uFEFF.env", ".env"},
           Case{"my\u00A0keys", "my keys"},
           Case{"my\u00A0keys", "my\u00A0keys"},
           Case{"Smith, Ada", "Smith, Ada"},
           Case{R"(.*\.pem$)", "keys/a.pem"},
           Case{R"(^\.env)", ".env"},
           Case{"$PWD/secrets", "secrets/key"},
           Case{"\".env\"", ".env"},
       }) {
    const World world(list_of("read.deny", pattern));
    EXPECT_EQ(world.read(path), Verdict::deny) << pattern;
    EXPECT_EQ(world.read("src/main.c"), Verdict::allow) << pattern;
  }
}

TEST(Habits, ADenyOfAToolOrHostHoldsHoweverItWasTyped) {
  for (const char* pattern :
       {"mcp:fs:write_file ", "mcp: fs: write_file", "mcp:fs:write\u200B_file", "mcp:fs.write_file",
        "mcp:fs:write_file()", "mcp:fs__write_file", "mcp:fs:edit_file,write_file",
        "mcp:fs:{edit_file,write_file}"}) {
    const World world("tools.default = 'allow'\n" + list_of("tools.deny", pattern));
    EXPECT_EQ(world.call("mcp:fs:write_file"), Verdict::deny) << pattern;
    EXPECT_EQ(world.call("mcp:fs:read_file"), Verdict::allow) << pattern;
  }
  EXPECT_EQ(World(list_of("net.deny", "a.test\u200B")).fetch("https://a.test"), Verdict::deny);
}

TEST(Habits, AGuessNeverLoosensButTypographyDoesNotCount) {
  EXPECT_EQ(running(World("exec.allow = 'make:*'"), "make"), Verdict::ask);
  EXPECT_EQ(World("write.allow = ['a, b', '/src']").write("b"), Verdict::ask);
  EXPECT_EQ(World("write.allow = '/src'", {"src/"}).write("src/a"), Verdict::ask);
  EXPECT_EQ(World("read.deny = ['*.pem', '!a.pem, b.pem']").read("b.pem"), Verdict::deny);
  EXPECT_EQ(running(World(list_of("exec.allow", "npm\u00A0test")), "npm test"), Verdict::allow);
}

TEST(Habits, WhatTheManualShowsKeepsItsMeaning) {
  const World scripts("exec.default = 'allow'\nexec.deny = 'npm run test:*'");
  EXPECT_EQ(running(scripts, "npm run test:unit"), Verdict::deny);
  EXPECT_EQ(running(scripts, "npm run test"), Verdict::allow);
  const World system("read.deny = ['/lib', '//data']", {"/lib/", "lib/a.c", "data/a"});
  EXPECT_EQ(system.read("/lib/a"), Verdict::deny);
  EXPECT_EQ(system.read("lib/a.c"), Verdict::allow);
  EXPECT_EQ(system.read("data/a"), Verdict::allow);
}

TEST(Habits, AnErrorGivesTheRightSpelling) {
  using Wrong = std::tuple<const char*, const char*, const char*>;
  for (const auto& [key, pattern, advice] :
       {Wrong{"exec.deny", "Bash(git push:*)", R"(write "git push")"},
        Wrong{"tools.deny", "mcp__fs__write_file", R"(write "mcp:fs:write_file")"},
        Wrong{"net.deny", "WebFetch(domain:a.test)", R"(write "a.test")"},
        Wrong{"net.deny", "a.test, b.test", R"(write "a.test", "b.test")"}}) {
    const auto file = parse_policy("p", list_of(key, pattern));
    ASSERT_FALSE(file) << pattern;
    EXPECT_THAT(file.error().message, testing::HasSubstr(advice));
  }
}

}  // namespace
}  // namespace toolgate
