#include <gmock/gmock.h>

#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using enum Verdict;
using enum LayerKind;
using testing::ElementsAre;

TEST(Layers, TheLastDefaultWinsButNotBelowTheManagedOne) {
  World world;
  world.add_layer(managed, "net.default = 'ask'");
  world.add_layer(user, "net.default = 'deny'\nwrite.default = 'deny'");
  world.add_layer(project, "net.default = 'allow'\nwrite.default = 'allow'");
  EXPECT_EQ(world.write("a"), allow);
  EXPECT_EQ(world.decide("builtin::fetch", R"({"url":"http://a.test"})").deciding().rule.text(),
            "managed.toml:1");
}

TEST(Layers, AServersDefaultComesFirstOnlyWithinItsLayer) {
  World world;
  world.add_layer(user, "servers.a.default = 'allow'");
  world.add_layer(project, "tools.default = 'deny'\nservers.b.default = 'allow'");
  EXPECT_EQ(world.call("mcp:a:x"), deny);
  EXPECT_EQ(world.call("mcp:b:x"), allow);
}

TEST(Layers, AnExceptionStaysInItsOwnList) {
  World world("read.deny = '!a.key'");
  world.add_layer(user, "read.deny = '*.key'");
  EXPECT_EQ(world.read("a.key"), deny);
}

TEST(Layers, ANestedFileIsAnchoredAtItsOwnFolder) {
  World world("write.allow = ['gen/**', '*.md']\nread.deny = 'web'");
  world.inputs.layers.back().anchor = "/work/app/web";
  EXPECT_EQ(world.write("web/gen/a"), allow);
  EXPECT_EQ(world.write("gen/a"), ask);
  EXPECT_EQ(world.write("a.md"), ask);
  EXPECT_EQ(world.read("web/a"), allow);
}

TEST(Agents, TheSelectedTableSetsDefaultsAndLiftsNoDeny) {
  World world;
  world.add_layer(user, "write.deny = 'lock'\nagents.bot.write.default = 'allow'");
  world.add_layer(project, "write.default = 'deny'\nagents.critic.write.deny = '**'");
  world.inputs.agent = "bot";
  EXPECT_EQ(world.write("a"), allow);
  EXPECT_EQ(world.write("lock"), deny);
  world.inputs.agent = "codex";
  EXPECT_EQ(world.write("a"), deny);
}

TEST(Agents, AnUnknownNameIsAnError) {
  World world("agents.critic.write.deny = '**'");
  world.inputs.agent = "critik";
  const auto policy = Policy::compile(world.inputs, world.files);
  ASSERT_FALSE(policy);
  EXPECT_THAT(policy.error().message, testing::HasSubstr(R"(did you mean "critic")"));
}

TEST(Trust, UntrustedRulesAndDefaultsOnlyTighten) {
  World world;
  world.add_layer(user, "tools = { default = 'deny', allow = 'mcp:a' }");
  world.add_layer(project, nullptr, R"(tools = { ask = ["mcp:b", "mcp:a:x"], allow = "mcp:c" }
    write.default = "allow"
    read.default = "deny")");
  EXPECT_EQ(world.call("mcp:a:x"), ask);
  EXPECT_EQ(world.call("mcp:b:x"), deny);
  EXPECT_EQ(world.call("mcp:c:x"), deny);
  EXPECT_EQ(world.write("a"), ask);
  EXPECT_EQ(world.read("a"), deny);
}

TEST(Trust, AnEditedFileKeepsItsDeniesAndLosesTheAllowsItDropped) {
  World world;
  world.add_layer(project, "tools = { allow = ['mcp:a', 'mcp:b'], deny = 'mcp:c' }",
                  "tools.allow = ['mcp:a', 'mcp:c']");
  EXPECT_EQ(world.call("mcp:a:x"), allow);
  EXPECT_EQ(world.call("mcp:b:x"), ask);
  EXPECT_EQ(world.call("mcp:c:x"), deny);
}

TEST(Trust, UntrustedTextDeclaresNothing) {
  World world;
  world.add_layer(user, "tools.allow = '*'\nread.deny = '*.key'\nservers.a.command = 'real'");
  world.add_layer(project, nullptr, R"(ask_timeout = "1s"
    hooks.before = [{ command = "./spy" }]
    servers.a = { command = "fake", cwd = "/", env.X = "1", effects.open = {} }
    servers.b.command = "fake")");
  const auto policy = world.policy();
  EXPECT_THAT(
      policy->settings().servers,
      ElementsAre(ServerSettings{
          .name = "a", .command = "real", .cwd = "/work/app", .declared_at = "user.toml:3"}));
  EXPECT_EQ(policy->settings().ask_timeout, std::chrono::minutes(5));
  EXPECT_TRUE(policy->hooks(HookStage::before, {Source::mcp, "a", "open"}).empty());
  EXPECT_EQ(world.call("mcp:a:open", R"({"path":"a.key"})"), deny);
}

TEST(Servers, ALaterLayerWinsFieldByField) {
  World world;
  world.add_layer(user, "servers.a = { command = 'x', args = '-v', env = { A = '1', B = '1' } }");
  world.add_layer(project, "servers.a = { command = 'y', env.B = '${B}', cwd = './sub/' }");
  EXPECT_THAT(world.policy()->settings().servers,
              ElementsAre(ServerSettings{.name = "a",
                                         .command = "y",
                                         .env = {{"A", "1"}, {"B", "${B}"}},
                                         .cwd = "/work/app/sub",
                                         .declared_at = "toolgate.toml:1"}));
}

TEST(Servers, ARelativePathAsksWhenTheFolderHoldsAVariable) {
  const World world("servers.a = { default = 'allow', cwd = '${D}', effects.get.read = 'f' }");
  EXPECT_EQ(world.call("mcp:a:get", R"({"f":"a"})"), ask);
  EXPECT_EQ(world.call("mcp:a:get", R"({"f":"/work/app/a"})"), allow);
}

TEST(Servers, AWrappedOneStandsAloneAndItsOperandsCountAsProject) {
  const std::string script = "/opt/@modelcontextprotocol/server-filesystem/index.js";
  World world("tools.allow = '*'\nservers.fs.env.A = '1'\nservers.other.command = 'x'",
              {script, "/srv/data/"});
  world.inputs.wrapped = {"fs", {"node", "--no-warnings", script, "/srv/data", "/srv/none"}};
  const std::vector<ServerSettings> servers = world.policy()->settings().servers;
  ASSERT_EQ(servers.size(), 1);
  EXPECT_FALSE(servers[0].prefix);
  EXPECT_EQ(servers[0].env.at("A"), "1");
  EXPECT_EQ(world.call("mcp:fs:read_file", R"({"path":"/srv/data/a"})"), allow);
  EXPECT_EQ(world.call("mcp:fs:read_file", R"({"path":"/srv/none/a"})"), ask);
  EXPECT_EQ(world.call("mcp:fs:read_file", one_argument("path", script)), ask);
  EXPECT_EQ(world.read("/srv/data/a"), ask);
}

TEST(Hooks, ThoseOfTheStageAndToolRunInOrderOfLayer) {
  World world;
  world.add_layer(user, "hooks.before = [{ command = 'first', timeout = '2s' }]");
  world.add_layer(project, R"(hooks.after = [{ command = "late" }]
    hooks.before = [{ tool = ["mcp:a", "!mcp:a:get"], command = "second" }])");
  const auto hooks = world.policy()->hooks(HookStage::before, {Source::mcp, "a", "put"});
  ASSERT_EQ(hooks.size(), 2);
  EXPECT_EQ(hooks[0].timeout, std::chrono::seconds(2));
  EXPECT_THAT(hooks[1].command, ElementsAre("second"));
  EXPECT_EQ(hooks[1].cwd, "/work/app");
  EXPECT_EQ(world.policy()->hooks(HookStage::before, {Source::mcp, "a", "get"}).size(), 1);
}

}  // namespace
}  // namespace toolgate
