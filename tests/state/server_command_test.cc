#include "state/workspace/server_command.h"

#include <gmock/gmock.h>

namespace toolgate::state {
namespace {

TEST(ServerCommand, IsNamedAfterItsPackageOrProgram) {
  EXPECT_EQ(default_server_name({"npx", "-y", "@scope/server-files@1.2", "."}), "server-files");
  EXPECT_EQ(default_server_name({"uvx", "mcp-server-git==1.0"}), "mcp-server-git");
  EXPECT_EQ(default_server_name({"node", "/a/node_modules/@s/files/dist/index.js"}), "files");
  EXPECT_EQ(default_server_name({"env", "A=1", "/usr/bin/python3", "tools/db.py"}), "db");
  EXPECT_EQ(default_server_name({"/opt/github-mcp-server", "stdio"}), "github-mcp-server");
}

TEST(ServerCommand, ExpandsVariablesOnceAndNamesAnUnsetOne) {
  const Environment environment{{"A", "${B}"}};
  EXPECT_EQ(expand_variables("x${A}$A", environment).value_or(""), "x${B}$A");
  EXPECT_THAT(expand_variables("${B}", environment).error().message,
              testing::HasSubstr("B is not set"));
}

TEST(ServerCommand, ARotatedTokenIsTheSameServerAndAnotherArgumentIsNot) {
  const ServerSettings server{
      .command = "s", .args = {"${HOST}"}, .env = {{"T", "${T}"}}, .cwd = "/p"};
  const auto fingerprint = [&](const Environment& environment) {
    return server_fingerprint(
        server, server_command(server, Spelling::from_policy, environment).value(), "/p");
  };
  EXPECT_EQ(fingerprint({{"HOST", "a"}, {"T", "1"}}), fingerprint({{"HOST", "a"}, {"T", "2"}}));
  EXPECT_NE(fingerprint({{"HOST", "a"}, {"T", "1"}}), fingerprint({{"HOST", "b"}, {"T", "1"}}));
}

}  // namespace
}  // namespace toolgate::state
