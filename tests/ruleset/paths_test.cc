#include <gmock/gmock.h>

#include "ruleset/engine/path_judge.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using enum Verdict;

// Everything is allowed but what `rules` says, and the filesystem server is "fs".
World open_world(const std::string& rules, const std::vector<std::string>& entries = {}) {
  World world(rules, entries);
  world.add_layer(LayerKind::user, R"(tools.default = "allow"
    read.default = "allow"
    write.default = "allow"
    delete.default = "allow"
    servers.fs = { command = "npx", args = ["@modelcontextprotocol/server-filesystem@1", "."] })");
  return world;
}

Decision move(const World& world, std::string_view from, std::string_view to) {
  return world.decide("mcp:fs:move_file",
                      JsonObject().string("source", from).string("destination", to).take());
}

TEST(Paths, APatternStartsWhereItsSpellingSays) {
  const World world("write.allow = ['lib/*.c', './top', '~/memo', '/srv/www/**', '*.log']");
  for (const char* path : {"lib/.a.c", "top/x/y", "/home/me/memo", "/srv/www", "a/b/c.log"}) {
    EXPECT_EQ(world.write(path), allow) << path;
  }
  for (const char* path : {"lib/x/a.c", "x/lib/a.c", "x/top", "memo", "/srv/www2", "/tmp/c.log"}) {
    EXPECT_EQ(world.write(path), ask) << path;
  }
}

TEST(Paths, AFloatingDenyMatchesEverywhereButInTheRootsOwnPath) {
  const World world("read.deny = ['work', 'app', '*.key', '!demo.key']");
  EXPECT_EQ(world.read("."), allow);
  EXPECT_EQ(world.read("x/demo.key"), allow);
  EXPECT_EQ(world.read("x/app/y"), deny);
  EXPECT_EQ(world.read("/srv/tls.key"), deny);
}

TEST(Paths, ATrailingSlashMeansFolders) {
  const World world("read.deny = 'build/'", {"a/build", "b/build/"});
  EXPECT_EQ(world.read("a/build"), allow);
  EXPECT_EQ(world.read("b/build"), deny);
  EXPECT_EQ(world.read("c/build/x"), deny);
}

TEST(Paths, WithNoProjectNothingIsInsideOneAndDeniesHold) {
  World world;
  world.inputs.places.project = "";
  world.inputs.places.working_folder = "/home/me";
  world.add_layer(LayerKind::user, "read = { allow = ['**', './a'], deny = ['*.key', './b'] }");
  EXPECT_EQ(world.read("a"), ask);
  EXPECT_EQ(world.read("b"), deny);
  EXPECT_EQ(world.read("/a.key"), deny);
}

TEST(Symlinks, DenyGoesByEitherNameAndAllowByTheTarget) {
  const World world("read.deny = ['*.key', '!demo.key']\nwrite.allow = 'lib'",
                    {"tls.key", "plain", "hint -> tls.key", "old.key -> plain",
                     "demo.key -> tls.key", "lib/out -> /srv", "new -> lib/missing"});
  EXPECT_EQ(world.read("hint"), deny);
  EXPECT_EQ(world.read("old.key"), deny);
  EXPECT_EQ(world.read("demo.key"), deny);
  EXPECT_EQ(world.write("lib/out/a"), ask);
  EXPECT_EQ(world.write("new"), allow);
}

TEST(Symlinks, APatternsFixedStartIsResolvedButAnAllowStaysInTheProject) {
  const World world(R"(read = { default = "allow", deny = ["./vault", "!./vault/index"] }
    write.allow = ["out/**", "~/sync"])",
                    {"vault -> /srv/vault", "out -> /srv/out", "~/sync -> /mnt/sync"});
  EXPECT_EQ(world.read("/srv/vault/a"), deny);
  EXPECT_EQ(world.read("vault/index"), allow);
  EXPECT_EQ(world.write("out/a"), ask);
  EXPECT_EQ(world.write("/mnt/sync/a"), allow);
}

TEST(Symlinks, ALinkAtAnExceptedPathLiftsNothing) {
  const World world("read.deny = ['*.key', '!./demo/a.key']", {"a.key", "demo/a.key -> ../a.key"});
  EXPECT_EQ(world.read("a.key"), deny);
  EXPECT_EQ(world.read("demo/a.key"), deny);
}

TEST(Symlinks, DotDotAfterALinkMustBeSafeUnderBothReadings) {
  const World world("read.deny = ['./a', 'deep/b']", {"deep/er/", "link -> deep/er"});
  EXPECT_EQ(world.read("link/../a"), deny);
  EXPECT_EQ(world.read("link/../b"), deny);
  EXPECT_EQ(world.read("missing/../link/../b"), deny);
  EXPECT_EQ(world.read("link/../c"), allow);
}

TEST(Symlinks, WhatCannotBeResolvedAsksEveryTime) {
  World world = open_world("", {"loop -> loop", "shut/", "/proc/self -> 1", "/proc/1/"});
  world.files.make_unsearchable("/work/app/shut");
  for (const char* path : {"loop", "shut/a", "/proc/self/cwd"}) {
    const Decision decision = world.decide("builtin::read", one_argument("path", path));
    EXPECT_EQ(decision.verdict, ask) << path;
    EXPECT_FALSE(decision.deciding().rememberable);
  }
  EXPECT_EQ(world.remove("shut"), ask);
}

TEST(Paths, OneThatNoFileCanHaveIsDenied) {
  const World world = open_world("");
  EXPECT_EQ(world.read({"a\0b", 3}), deny);
  EXPECT_EQ(world.read(std::string(5000, 'a')), deny);
  const Json lone_surrogate = Json::trusted(R"({"path":"\ud800"})");
  EXPECT_EQ(world.policy()->decide({Source::mcp, "fs", "read_file"}, lone_surrogate).verdict, deny);
}

TEST(Symlinks, DeletingALinkIsJudgedWhereItIsToo) {
  const World world("delete.allow = 'tmp'", {"tmp/a", "keep -> tmp/a"});
  EXPECT_EQ(world.remove("keep"), ask);
}

TEST(Guards, NoLayerLiftsThem) {
  const World world = open_world(
      "read.allow = '/'\nwrite.allow = '/'\nhooks.after = [{ command = ['sh', 'ci/check.sh', '.'] "
      "}]",
      {"~/.aws -> /mnt/aws", "~/.zshrc -> dotfiles/zshrc"});
  for (const char* path : {"~/.ssh/config", "/mnt/aws/x", "~/.local/state/toolgate/state.db"}) {
    EXPECT_EQ(world.read(path), deny) << path;
  }
  for (const char* path :
       {"a/toolgate.toml", "/srv/toolgate.toml", "~/.config/toolgate/policy.toml"}) {
    EXPECT_EQ(world.read(path), allow) << path;
    EXPECT_EQ(world.write(path), deny) << path;
    EXPECT_EQ(world.remove(path), deny) << path;
  }
  for (const char* path : {".git/hooks/pre-push", "lib/.git", ".git/modules/a/config", ".mcp.json",
                           ".claude/settings.json", "~/dotfiles/zshrc", "ci/check.sh"}) {
    const Decision decision = world.decide("builtin::write", one_argument("path", path));
    EXPECT_EQ(decision.verdict, ask) << path;
    EXPECT_FALSE(decision.deciding().rememberable) << path;
  }
  EXPECT_EQ(world.write(".git/index"), allow);
  EXPECT_EQ(world.write("."), allow);
}

TEST(Guards, AProtectedPathStaysDeniedUnderADefaultDeny) {
  EXPECT_EQ(World("write.default = 'deny'").write(".mcp.json"), deny);
}

TEST(Guards, AWorktreesGitFolderCountsAsTheProjects) {
  World world("write.allow = '.git/**'");
  world.inputs.places.git_folders = {"/srv/bare"};
  EXPECT_EQ(world.read("/srv/bare/HEAD"), allow);
  EXPECT_EQ(world.write("/srv/bare/index"), allow);
  EXPECT_EQ(world.write("/srv/bare/hooks/pre-push"), ask);
}

TEST(Folders, DeletingOneIsJudgedByAllInIt) {
  const World world = open_world("delete.deny = '*.db'", {"a/b/c.db", "d/e", "d/link -> ../a"});
  EXPECT_EQ(world.decide("builtin::delete", R"({"path":"a"})").deciding().target,
            "/work/app/a/b/c.db");
  EXPECT_EQ(world.remove("d"), allow);
}

TEST(Folders, MovingOneIsJudgedAtBothEnds) {
  const World world = open_world("read.deny = 'keys/*.pem'\nwrite.deny = 'site/*.php'",
                                 {"keys/a.pem", "draft/a.php", "x/hooks/pre-push"});
  EXPECT_EQ(move(world, "keys", "elsewhere").verdict, deny);
  EXPECT_EQ(move(world, "draft", "site").verdict, deny);
  EXPECT_EQ(move(world, "draft", "elsewhere").verdict, allow);
  EXPECT_EQ(move(world, "x", "lib/.git").verdict, ask);
}

TEST(Folders, ManyEntriesThatAskMakeOneEffectForTheFolder) {
  World world = open_world("delete.ask = '*.c'");
  for (int file = 0; file < 500; ++file) world.add_files({format("src/{}.c", file)});
  const Decision decision = world.decide("builtin::delete", R"({"path":"src"})");
  EXPECT_EQ(decision.effects.size(), 3);
  EXPECT_EQ(decision.deciding().target, "/work/app/src");
  EXPECT_EQ(decision.deciding().cause, "*.c");
}

TEST(AgentWorktrees, AreJudgedAsTheProjectIs) {
  const World world("write.allow = ['src/**', '.mcp.json']\nread.deny = './secrets'");
  for (const char* tree : {".claude/worktrees/fix/", ".gemini/worktrees/fix/"}) {
    const std::string top(tree);
    EXPECT_EQ(world.write(top + "src/a.c"), Verdict::allow);
    EXPECT_EQ(world.read(top + "secrets/key"), Verdict::deny);
    EXPECT_EQ(world.write(top + "toolgate.toml"), Verdict::deny);
  }
  const World open("write.allow = '**'");
  for (const char* path :
       {".claude/worktrees/fix/.claude/settings.json", ".claude/worktrees/fix/.git",
        ".claude/worktrees/fix/.mcp.json", ".claude/worktrees/../settings.json",
        ".claude/worktrees/note", ".claude/commands/worktrees/a/b.md"})
    EXPECT_EQ(open.write(path), Verdict::ask) << path;
}

TEST(Folders, OneOfTheSizeThatPackagesReachIsMoved) {
  World world = open_world("");
  world.files.add("/work/app/node_modules/");
  world.files.fill("/work/app/node_modules", 70'000);
  EXPECT_EQ(move(world, "node_modules", "old").verdict, Verdict::allow);
}

TEST(Folders, OneTooLargeToWalkIsDenied) {
  World world = open_world("");
  world.files.add("/work/app/big/");
  world.files.fill("/work/app/big", (max_path_checks / 3) + 1);
  EXPECT_THAT(move(world, "big", "other").deciding().reason, testing::HasSubstr("smaller parts"));
}

TEST(FilesystemServer, ADeniedFileIsRefusedThroughEveryToolThatReturnsContents) {
  const World world = open_world("read.deny = '.env'", {".env", "alias -> .env"});
  for (const char* path : {".env", "./x/../.env/", "/work/app//.env", "alias", "~/.env"}) {
    for (const char* tool : {"read_file", "read_text_file", "read_media_file", "edit_file"}) {
      const std::string arguments =
          JsonObject().string("path", path).boolean("dryRun", true).take();
      EXPECT_EQ(world.call(format("mcp:fs:{}", tool), arguments), deny) << tool << ' ' << path;
    }
    EXPECT_EQ(world.call("mcp:fs:read_multiple_files", format(R"({{"paths":["a","{}"]}})", path)),
              deny);
    EXPECT_EQ(move(world, path, "copy").verdict, deny);
  }
}

TEST(FilesystemServer, GetsThePathsThatWereJudgedAndTheRestUnchanged) {
  const World world = open_world("", {"deep/er/", "link -> deep/er"});
  EXPECT_EQ(world
                .decide("mcp:fs:read_multiple_files",
                        R"({"n": 1e400, "paths": ["a", "/\u0062", "~/c", "/work/app/link/../d"]})")
                .arguments,
            R"({"n": 1e400, "paths": ["/work/app/a", "/\u0062", "/home/me/c", "/work/app/d"]})");
  EXPECT_EQ(world.decide("mcp:fs:edit_file", R"({"path":"a"})").arguments,
            R"({"path":"/work/app/a"})");
  EXPECT_FALSE(world.decide("mcp:fs:read_file", R"({"path":"/work/app/a"})").arguments);
  EXPECT_FALSE(world.decide("builtin::read", R"({"path":"a"})").arguments);
}

TEST(FilesystemServer, ANameInAnotherUnicodeFormIsJudgedAsTheFileItFinds) {
  const World world = open_world("read.deny = ['cl\u00e9s', 'KEY', '.env']",
                                 {"cl\u00e9s/a", "KEY", "\u00e9t\u00e9/link -> ../.env", ".env"});
  for (const char* path : {"cle\u0301s/a", "\u212AEY", "e\u0301te\u0301/link"}) {
    EXPECT_EQ(world.call("mcp:fs:read_file", one_argument("path", path)), deny) << path;
  }
  EXPECT_EQ(world.call("mcp:fs:read_file", one_argument("path", "caf\u00e9")), allow);
}

}  // namespace
}  // namespace toolgate
