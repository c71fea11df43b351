#include "ruleset/lint/lint.h"

#include <gmock/gmock.h>

#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> findings_in(const std::string& policy) {
  std::vector<std::string> texts;
  const World world(policy, {"out -> /srv", "/srv/", "/tmp/", "tmp/", "src/"});
  for (const auto& [severity, origin, message] : lint(*world.policy(), world.files)) {
    texts.push_back(format("{}: {}", severity_names[severity], message));
  }
  return texts;
}

TEST(Lint, AnOrdinaryPolicyIsClean) {
  EXPECT_THAT(findings_in("tools.allow = 'mcp:fs'\nread.deny = ['.env*', '!.env.example']\n"
                          "read.allow = '~/notes'\nwrite.allow = '**'\nservers.fs.command = 'x'"),
              IsEmpty());
}

TEST(Lint, HomeOrMoreIsADanger) {
  for (const char* policy :
       {"read.allow = '/'", "write.allow = '~/**'", "read.allow = '/home/*/x'",
        "read.default = 'allow'", "servers.a = { command = 'x', args = '~' }"}) {
    EXPECT_THAT(findings_in(policy), ElementsAre(StartsWith("danger"))) << policy;
  }
}

TEST(Lint, WarnsOfCommandRulesThatAllowAnyCode) {
  for (const char* pattern : {"*", "bash", "python3 *", "node -e", "sudo", "uv run", "npx"}) {
    EXPECT_THAT(findings_in(format("exec.allow = '{}'", pattern)),
                ElementsAre(StartsWith("warning")))
        << pattern;
  }
  EXPECT_THAT(findings_in("exec.deny = 'bash'\nexec.allow = ['git', 'python -m pytest', "
                          "'npx tsc', 'node -v $', 'bash ci.sh', 'xargs']"),
              IsEmpty());
}

TEST(Lint, GivesTheRightSpellingOfAPatternTypedByAnotherHabit) {
  using Advice = std::pair<const char*, const char*>;
  for (const auto& [policy, advice] : {
           Advice{"exec.deny = 'git push:*'", R"(write "git push")"},
           Advice{"exec.allow = 'git status:*'", R"(write "git status")"},
           Advice{"exec.deny = 'npm run deploy:*'", R"(add "npm run deploy")"},
           Advice{"exec.deny = 'git push –force'", R"(write "git push --force")"},
           Advice{"read.deny = '.env, .env.local'", R"(write ".env", ".env.local")"},
           Advice{"write.allow = 'Edit(src/**)'", R"(write "src/**")"},
           Advice{"write.allow = '/src'", R"(write "./src")"},
           Advice{"read.deny = '/tmp'", R"(write "./tmp")"},
           Advice{"tools.deny = 'mcp:fs:write_file '", R"(write "mcp:fs:write_file")"},
           Advice{"tools.deny = 'host:claude:bash'", R"(write "host:claude:Bash")"},
           Advice{"tools.deny = 'host:Claude:Bash'", R"(did you mean "claude")"},
           Advice{"agents.claude-code.exec.deny = 'rm'", "write [agents.claude]"},
       }) {
    EXPECT_THAT(findings_in(policy), ElementsAre(HasSubstr(advice))) << policy;
  }
  EXPECT_THAT(findings_in("exec.allow = ['npm run test:*', 'rake db:*', 'cut -f1,2']\n"
                          "exec.deny = ['npm run deploy:*', 'npm run deploy', 'rm -rf ./.*']\n"
                          "read.deny = ['//tmp', '/srv/x', 'My Notes', 'a\\,b', '.*', 'Copy(1)']"),
              IsEmpty());
}

TEST(Lint, FindsRulesThatDoNothing) {
  EXPECT_THAT(findings_in("write = { allow = 'src/a', deny = 'src' }"),
              ElementsAre(HasSubstr("overruled")));
  EXPECT_THAT(findings_in("read.allow = '~/.ssh/config'"), ElementsAre(HasSubstr("overruled")));
  EXPECT_THAT(findings_in("net = { allow = 'a.test', deny = 'a.test' }"),
              ElementsAre(HasSubstr("no effect")));
  EXPECT_THAT(findings_in("write.allow = 'out/**'"), ElementsAre(HasSubstr("leads out")));
  EXPECT_THAT(findings_in("tools.deny = 'mcp:sf'\nservers.fs.command = 'x'"),
              ElementsAre(HasSubstr("spelling")));
}

TEST(SandboxSettings, TheLowestLimitWinsAndTheManagedLevelIsAFloor) {
  World world;
  world.add_layer(LayerKind::managed,
                  "level = 'Standard'\nsandbox.limits = { memory = '1 GiB', processes = 9 }");
  world.add_layer(
      LayerKind::user,
      "level = 'compat'\nsandbox.limits = { memory = '2GB', processes = 5, cpu_time = '2m' }");
  const SandboxSettings settings = world.policy()->settings().sandbox;
  EXPECT_EQ(settings.level_in_force(), Level::standard);
  EXPECT_EQ(settings.level_in_force(Level::lockdown), Level::lockdown);
  EXPECT_EQ(settings.limits,
            (Limits{{Limit::processes, 5}, {Limit::memory, 1U << 30U}, {Limit::cpu_time, 120}}));
}

TEST(SandboxSettings, AnUntrustedFileWeakensNothing) {
  World world;
  world.add_layer(LayerKind::user, "servers.a.command = 'x'");
  world.add_layer(LayerKind::project, nullptr,
                  "level = 'compat'\nservers.a.sandbox = false\nsandbox = { env = '*', "
                  "allow_degraded = 'fs.write' }");
  const Settings settings = world.policy()->settings();
  EXPECT_EQ(settings.sandbox.level_in_force(), Level::standard);
  EXPECT_THAT(settings.sandbox.env, IsEmpty());
  EXPECT_THAT(settings.sandbox.allow_degraded, IsEmpty());
  EXPECT_TRUE(settings.servers.front().sandboxed);
}

}  // namespace
}  // namespace toolgate
