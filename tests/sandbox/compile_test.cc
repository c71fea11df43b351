#include "sandbox/compile.h"

#include <random>

#include <gmock/gmock.h>

#include "base/os/files.h"
#include "base/text.h"
#include "tests/ruleset/world.h"

namespace toolgate::sandbox {
namespace {

using testing::HasSubstr;

PlanRequest request_for(Tier tier = Tier::full, Level level = Level::standard) {
  return {.tier = {level, tier, {Capability::fs_write, Capability::process_reap}},
          .machine = {.landlock_abi = 11, .has_seccomp = true},
          .command = {.words = {"true"}, .cwd = "/work/app"},
          .private_home = "/private"};
}

// For the server "s" if the policy has one.
Result<Plan> compile(World world, const PlanRequest& request = request_for()) {
  world.add_files({"/work/app/", "/home/me/.ssh/key", "/usr/bin/true"});
  const auto policy = world.policy();
  Survey survey(world.files, [](const std::string&) { return ""; });
  return compile_plan(PathRules(*policy, policy->settings().server("s")), request, survey);
}

Access access_to(const Result<Plan>& plan, const std::string& path) {
  return plan.value().access_to(join_path("/work/app", path));
}

TEST(Plan, ACommandWritesTheProjectButNotWhatIsDeniedOrProtected) {
  const auto plan =
      compile(World("read.deny = '.env'\nwrite.deny = 'vendor'",
                    {"a", "sub/.env", "vendor/b", ".git/hooks/", ".git/HEAD", "/home/me/c"}));
  EXPECT_EQ(access_to(plan, "a"), Access::write);
  EXPECT_EQ(access_to(plan, ".git/HEAD"), Access::write);
  EXPECT_EQ(access_to(plan, "vendor/b"), Access::read);
  EXPECT_EQ(access_to(plan, ".git/hooks/new"), Access::read);
  EXPECT_EQ(access_to(plan, "sub/.env"), Access::none);
  EXPECT_EQ(access_to(plan, "/home/me/c"), Access::none);
  EXPECT_THAT(plan->git_excludes, HasSubstr("/sub/.env\n"));
}

TEST(Plan, OnlyFoldersWhoseRenamingWouldFreeSomethingArePinned) {
  const auto plan =
      compile(World("read.deny = ['.env', 'a/b/key']", {"a/b/key", "sub/.env", ".git/config"}));
  for (const std::string pinned : {"/work/app/a", "/work/app/a/b", "/work/app/.git"}) {
    EXPECT_EQ(plan->mount_of(pinned)->path, pinned);
  }
  EXPECT_EQ(plan->mount_of("/work/app/sub")->path, "/work/app");
}

TEST(Plan, AServerGetsThePathsThatAskOnlyIfTheGateAsksOnItsCalls) {
  const std::string policy = "write.ask = 'src'\nservers.s.command = 'x'\n";
  EXPECT_EQ(access_to(compile(World(policy, {"src/a"})), "src/a"), Access::read);
  EXPECT_EQ(
      access_to(compile(World(policy + "servers.s.preset = 'filesystem'", {"src/a"})), "src/a"),
      Access::write);
  EXPECT_EQ(access_to(compile(World("write.ask = 'src'", {"src/a"})), "src/a"), Access::read);
}

TEST(Plan, DenyingEveryWriteLeavesNoRoomForANewFileAndCostsNoRead) {
  const auto plan = compile(World("write.deny = '**'", {"a"}));
  EXPECT_EQ(access_to(plan, "a"), Access::read);
  EXPECT_EQ(access_to(plan, "new"), Access::read);
}

TEST(Plan, AMissingPathOpensTheFolderAroundItLessItsDeniesButNeverHome) {
  const auto plan =
      compile(World("write = { default = 'deny', allow = ['out/**', '~/new'] }", {"a", "src/b"}));
  EXPECT_EQ(access_to(plan, "out"), Access::write);
  EXPECT_EQ(access_to(plan, "a"), Access::read);
  EXPECT_EQ(access_to(plan, "src/new"), Access::read);
  EXPECT_EQ(access_to(plan, "/home/me/new"), Access::none);
  EXPECT_EQ(plan->enforcement[Capability::fs_write].status, Status::partial);
}

TEST(Plan, EachLevelRefusesWhatItSays) {
  const auto accepts = [](const char* policy, Level level) {
    return compile(World(policy, {"/srv/"}), request_for(Tier::full, level)).has_value();
  };
  EXPECT_FALSE(accepts("write.allow = '~'", Level::standard));
  EXPECT_FALSE(accepts("write.default = 'allow'", Level::standard));
  EXPECT_TRUE(accepts("write.allow = '~'", Level::compat));
  for (const char* policy : {"read.allow = '/'", "write.allow = '/srv'", "net.allow = 'a.test'"}) {
    EXPECT_TRUE(accepts(policy, Level::standard)) << policy;
    EXPECT_FALSE(accepts(policy, Level::lockdown)) << policy;
  }
}

TEST(Plan, WhatAHookRunsCannotBeWrittenOrCreated) {
  const std::string policy = "hooks.before = [{ command = ['sh', 'bin/link'] }]";
  const auto plan = compile(World(policy, {"bin/link -> ../real", "real"}));
  EXPECT_EQ(access_to(plan, "bin/link"), Access::read);
  EXPECT_EQ(access_to(plan, "real"), Access::read);
  EXPECT_THAT(compile(World(policy, {"bin/"})).error().message, HasSubstr("create it first"));
}

TEST(Plan, AScriptGetsItsPackageAndAnOperandGetsNothing) {
  const World world(
      "", {"/srv/tool/package.json", "/srv/tool/lib/main.js", "/srv/node_modules/a", "/srv/data"});
  PlanRequest request = request_for();
  request.command.words = {"node", "/srv/tool/lib/main.js", "/srv/data"};
  const auto plan = compile(world, request);
  EXPECT_EQ(access_to(plan, "/srv/tool/package.json"), Access::read);
  EXPECT_EQ(access_to(plan, "/srv/node_modules/a"), Access::read);
  EXPECT_EQ(access_to(plan, "/srv/data"), Access::none);
}

TEST(Plan, ASymlinkInTheProjectOpensNothingOutsideIt) {
  const World world("", {"/home/me/docs/a", "bin -> /home/me/docs", "t.sh -> /home/me/docs/a",
                         ".venv/bin/x", ".venv/share -> /home/me/docs"});
  PlanRequest request = request_for();
  request.command.words = {"sh", "t.sh"};
  request.outer_environment = {{"PATH", "/work/app/bin:/work/app/.venv/bin"}};
  EXPECT_EQ(access_to(compile(world, request), "/home/me/docs/a"), Access::none);
  const World server("servers.s = { command = 'x', args = 'data' }",
                     {"/home/me/docs/a", "data -> /home/me/docs"});
  EXPECT_EQ(access_to(compile(server), "/home/me/docs/a"), Access::none);
}

TEST(Plan, AScriptThatAGitHookLinksToIsProtected) {
  const auto plan =
      compile(World("", {".git/hooks/pre-commit -> ../../scripts/a", "scripts/a", "scripts/b"}));
  EXPECT_EQ(access_to(plan, "scripts/a"), Access::read);
  EXPECT_EQ(access_to(plan, "scripts/b"), Access::write);
}

TEST(Survey, JudgesOnlyTheFoldersWhoseStampChanged) {
  World world("read.deny = '.env'", {"a/x", "b/x"});
  std::map<std::string, int> versions;
  const auto stamp = [&](const std::string& folder) { return std::to_string(versions[folder]); };
  const auto policy = world.policy();
  const PathRules rules(*policy, nullptr);
  Survey first(world.files, stamp);
  ASSERT_TRUE(compile_plan(rules, request_for(), first));

  world.add_files({"a/.env", "b/.env"});
  ++versions["/work/app/a"];
  Survey second(world.files, stamp);
  second.restore(first.save());
  const auto plan = compile_plan(rules, request_for(), second);
  EXPECT_EQ(access_to(plan, "a/.env"), Access::none);
  EXPECT_EQ(access_to(plan, "b/.env"), Access::write);

  Survey damaged(world.files, stamp);
  damaged.restore(first.save() + "x");
  EXPECT_EQ(access_to(compile_plan(rules, request_for(), damaged), "b/.env"), Access::none);
}

TEST(Survey, PassesOverAWatchedTreeUntilAFolderInItChanges) {
  World world("read.deny = '.env'", {"a/b/c/x", "d/e/x", "f/g/x"});
  std::map<std::string, int> looks;
  std::map<std::string, int> versions;
  const auto stamp = [&](const std::string& folder) {
    ++looks[folder];
    return std::to_string(versions[folder]);
  };
  const auto policy = world.policy();
  const PathRules rules(*policy, nullptr);
  Survey survey(world.files, stamp, [](const std::string& path) { return !path.ends_with("/g"); });
  ASSERT_TRUE(compile_plan(rules, request_for(), survey));

  world.add_files({"a/b/c/.env", "f/g/.env"});
  ++versions["/work/app/a/b/c"];
  ++versions["/work/app/f/g"];
  survey.forget("/work/app/a/b/c");
  looks.clear();
  const auto plan = compile_plan(rules, request_for(), survey);
  EXPECT_EQ(access_to(plan, "a/b/c/.env"), Access::none);
  EXPECT_EQ(access_to(plan, "f/g/.env"), Access::none);
  EXPECT_EQ(looks["/work/app/d/e"], 0);
}

class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {
    for (int i = 0; i < 14; ++i) {
      files.push_back(pick({"/work/app/", "/work/app/", "/home/me/", "/srv/"}) +
                      pick({"", "a/", "b/", "a/b/", ".git/hooks/"}) + pick({"x", "y.c", ".env"}));
    }
    for (const char* section : {"read", "write"}) {
      if (random_() % 3 == 0)
        policy += format("{}.default = '{}'\n", section, pick({"allow", "ask", "deny"}));
      for (const char* verdict : {"allow", "ask", "deny"}) {
        if (random_() % 3 == 0) continue;
        policy += format("{}.{} = ['{}', '{}{}']\n", section, verdict, pattern(),
                         pick({"", "", "!"}), pattern());
      }
    }
    policy += pick({"", "servers.s.command = 'x'",
                    "servers.s = { command = 'x', preset = 'filesystem', args = '/srv' }"});
  }

  std::string policy;
  std::vector<std::string> files;

 private:
  std::string pick(std::initializer_list<const char*> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  std::string pattern() {
    return pick({"", "", "./", "**/", "~/", "/srv/", "/work/"}) +
           pick({"", "", "a/", "*/", "missing/"}) + pick({"a", "b", "x", "*.c", ".env", "**"});
  }

  std::mt19937 random_;
};

TEST(Plan, NeverOpensADeniedPathThatExistsAndKeepsWhatIsAllowedReadable) {
  std::map<Access, int> seen;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomCase random(seed);
    random.files.emplace_back("/home/me/.ssh/key");
    const World world(random.policy, random.files);
    const auto policy = world.policy();
    const std::string server = policy->settings().servers.empty() ? "" : "s";
    const auto plan =
        compile(world, request_for(seed % 3 == 0 ? Tier::landlock : Tier::full, Level::compat));
    ASSERT_TRUE(plan) << plan.error().message;
    for (const std::string& path : random.files) {
      const Access access = plan->access_to(path);
      const JudgedEffect read = policy->judge_path(EffectKind::read, path, FileKind::file, server);
      const JudgedEffect write =
          policy->judge_path(EffectKind::write, path, FileKind::file, server);
      const bool holds = (read.verdict != Verdict::deny || access == Access::none) &&
                         ((write.verdict != Verdict::deny && !write.rule.is_built_in()) ||
                          access != Access::write) &&
                         (read.verdict != Verdict::allow || access != Access::none);
      ASSERT_TRUE(holds) << "seed " << seed << ", " << path << ": access "
                         << static_cast<int>(access) << ", read " << read.verdict << ", write "
                         << write.verdict << "\n"
                         << random.policy << "\n"
                         << join(random.files, " ");
      ++seen[access];
    }
  }
  for (const Access access : {Access::none, Access::read, Access::write})
    EXPECT_GT(seen[access], 1000);
}

}  // namespace
}  // namespace toolgate::sandbox
