// The agents' own tools come under the same path, command and host rules as any other.
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

World agents_world() {
  return World(R"(read.deny = [".env", "vault/**"]
write = { allow = ["src/**"], deny = ["src/generated/**"] }
delete = { allow = ["src/old/**"], deny = ["src/keep/**"] }
exec = { allow = ["make", "apply_patch"], deny = ["git push"] }
net = { allow = ["docs.example.org"], deny = ["bad.example"] }
)",
               {".env", "vault/key", "src/a.c", "src/keep/b.c", "src/old/c.c", "/tmp/"});
}

std::string patch_of(std::string_view lines, std::string_view key = "command") {
  return one_argument(key, format("*** Begin Patch\n{}\n*** End Patch\n", lines));
}

TEST(AgentTools, EachKindOfToolMeetsItsSection) {
  struct Row {
    std::string_view tool, argument, allowed, denied;
  };
  const Row rows[] = {
      {"claude:Bash", "command", "make all", "make && git push"},
      {"claude:Monitor", "command", "make", "cat .env"},
      {"claude:Read", "file_path", "src/a.c", "/work/app/.env"},
      {"claude:Write", "file_path", "src/b.c", "src/generated/b.c"},
      {"claude:Edit", "file_path", "src/a.c", "src/.env"},
      {"claude:NotebookEdit", "notebook_path", "src/a.ipynb", "src/generated/a.ipynb"},
      {"claude:Glob", "pattern", "src/**/*.c", "/home/me/.ssh/*"},
      {"claude:Grep", "path", "src", "~/.aws"},
      {"claude:WebFetch", "url", "https://docs.example.org/a", "https://bad.example"},
      {"codex:Bash", "command", "make", "git push"},
      {"codex:view_image", "path", "a.png", "vault/a.png"},
      {"gemini:run_shell_command", "command", "make", "git push"},
      {"gemini:read_file", "file_path", "src/a.c", ".env"},
      {"gemini:read_many_files", "include", "src/*.c", ".env"},
      {"gemini:write_file", "file_path", "src/a.c", "toolgate.toml"},
      {"gemini:replace", "file_path", "src/a.c", "src/generated/a.c"},
      {"gemini:list_directory", "dir_path", "src", "~/.ssh"},
      {"gemini:web_fetch", "prompt", "read https://docs.example.org/a please",
       "compare https://docs.example.org\nhttp://bad.example/x"},
      {"opencode:bash", "command", "make", "git push"},
      {"opencode:read", "filePath", "src/a.c", ".env"},
      {"opencode:write", "filePath", "src/a.c", "src/generated/a.c"},
      {"opencode:edit", "filePath", "src/a.c", "src/generated/a.c"},
      {"opencode:grep", "path", "src", "~/.gnupg"},
      {"opencode:webfetch", "url", "https://docs.example.org", "file:///etc/passwd"}};
  const World world = agents_world();
  for (const auto& [tool, argument, allowed, denied] : rows) {
    const std::string identity = format("host:{}", tool);
    EXPECT_EQ(world.call(identity, one_argument(argument, allowed)), Verdict::allow) << tool;
    EXPECT_EQ(world.call(identity, one_argument(argument, denied)), Verdict::deny) << tool;
    const Decision mistyped = world.decide(identity, format(R"({{"{}":7}})", argument));
    EXPECT_EQ(mistyped.verdict, Verdict::ask) << tool;
    EXPECT_EQ(mistyped.deciding().rule.text(), "built-in") << tool;
  }
}

TEST(AgentTools, TheToolsDefaultHoldsOnlyForThoseThatAreNotKnown) {
  const World world(R"(tools = { default = "deny", deny = ["host:claude:Grep"] })");
  EXPECT_EQ(world.call("host:claude:Read", R"({"file_path":"a"})"), Verdict::allow);
  EXPECT_EQ(world.listed("host:claude:Read"), Verdict::allow);
  EXPECT_EQ(world.call("host:claude:Grep"), Verdict::deny);
  EXPECT_EQ(world.call("host:claude:Agent"), Verdict::deny);
  EXPECT_EQ(world.call("host:codex:Read", R"({"file_path":"a"})"), Verdict::deny);
}

TEST(AgentTools, RelativePathsStartWhereTheAgentIs) {
  const auto verdict = [world = agents_world()](const char* folder, const char* agent,
                                                const char* tool, const char* arguments) {
    const Identity identity(Source::host, agent, tool);
    return world.policy()
        ->decide_from({std::string(folder)}, identity, Json::trusted(arguments))
        .verdict;
  };
  EXPECT_EQ(verdict("/work/app", "claude", "Bash", R"({"command":"cat key"})"), Verdict::allow);
  EXPECT_EQ(verdict("/work/app/vault", "claude", "Bash", R"({"command":"cat key"})"),
            Verdict::deny);
  EXPECT_EQ(verdict("/tmp", "claude", "Bash", R"({"command":"make"})"), Verdict::ask);
  EXPECT_EQ(verdict("/work/app/src", "opencode", "write", R"({"filePath":"b.c"})"), Verdict::allow);
  EXPECT_EQ(
      verdict("/work/app/src", "opencode", "bash", R"({"command":"cat key","workdir":"../vault"})"),
      Verdict::deny);
  EXPECT_EQ(verdict("", "gemini", "run_shell_command", R"({"command":"make","dir_path":7})"),
            Verdict::ask);
}

TEST(AgentTools, APathIsAlsoJudgedAsTheAgentWouldTidyIt) {
  const World world = agents_world();
  for (const char* path : {" .env", ".env\n", "\u00A0.env\uFEFF"})
    EXPECT_EQ(world.call("host:claude:Read", one_argument("file_path", path)), Verdict::deny);
  for (const char* path : {"@.env", "@/vault/key", "%2Eenv", "file:///work/app/.env"})
    EXPECT_EQ(world.call("host:gemini:read_file", one_argument("file_path", path)), Verdict::deny);
}

TEST(AgentTools, AnEditThatGeminiWouldAimElsewhereAsks) {
  const World world = agents_world();
  const auto edit = [&](const char* path) {
    return world.call("host:gemini:replace", one_argument("file_path", path));
  };
  EXPECT_EQ(edit("src/b.c"), Verdict::ask);
  EXPECT_EQ(edit("/work/app/src/b.c"), Verdict::allow);
}

TEST(AgentTools, AGlobThatMayLeaveItsFolderAsks) {
  const World world = agents_world();
  for (const char* glob : {"*/../../*", "{src,/etc}/*", "../*"})
    EXPECT_EQ(world.call("host:claude:Glob", one_argument("pattern", glob)), Verdict::ask) << glob;
}

TEST(AgentTools, ASearchIsJudgedOnTheFilesThatItsFilterNames) {
  const World world(R"(read = { deny = [".env*", "*.pem", "vault/**"], ask = ["notes.md"] })",
                    {".env", ".env.ts", "web/tls.pem", "web/a.ts", "vault/key.ts", "notes.md"});
  const std::pair<const char*, Verdict> filters[] = {
      {".env", Verdict::deny},       {".e*", Verdict::deny},       {"**/.env", Verdict::deny},
      {"*.env", Verdict::deny},      {"**/*.pem", Verdict::deny},  {"**/*.{ts,pem}", Verdict::deny},
      {"vault/*.ts", Verdict::deny}, {"**/key.ts", Verdict::deny}, {"n*.md", Verdict::ask},
      {"*.ts", Verdict::allow},      {"**/*.ts", Verdict::allow},  {"web/*.ts", Verdict::allow}};
  for (const auto& [filter, verdict] : filters) {
    for (const auto& [tool, key] : {std::pair{"host:claude:Grep", "glob"},
                                    {"host:opencode:grep", "include"},
                                    {"host:gemini:grep_search", "include_pattern"},
                                    {"host:gemini:read_many_files", "include"}})
      EXPECT_EQ(world.call(tool, one_argument(key, filter)), verdict) << tool << " " << filter;
  }
  EXPECT_EQ(world.call("host:claude:Grep", R"({"glob":"*.ts,.env"})"), Verdict::deny);
  EXPECT_EQ(world.call("host:claude:Grep", R"({"glob":".env","path":"web"})"), Verdict::allow);
  EXPECT_EQ(world.call("host:claude:Grep", R"({"glob":"web/*","path":"web"})"), Verdict::deny);
}

TEST(AgentTools, OnlyTheUsersRulesSpeakOfAnAgentsOwnPlansAndMemories) {
  const auto rule = [](const World& world, std::string_view tool, std::string_view path) {
    const char* key = tool.starts_with("opencode") ? "filePath" : "file_path";
    return world.decide(format("host:{}", tool), one_argument(key, path)).deciding().rule.text();
  };
  const World world("", {"~/.claude/plans/link.md -> ../CLAUDE.md"});
  const std::pair<const char*, const char*> notes[] = {
      {"claude:Write", "~/.claude/plans/a.md"},
      {"claude:Write", "~/.claude/projects/app/memory/MEMORY.md"},
      {"gemini:write_file", "~/.gemini/tmp/app/session/plans/a.md"},
      {"opencode:write", ".opencode/plans/a.md"}};
  for (const auto& [tool, path] : notes) {
    EXPECT_EQ(rule(world, tool, path), "default") << path;
    EXPECT_NE(rule(World("write.ask = '*.md'"), tool, path), "default") << path;
    EXPECT_EQ(world.decide("builtin::write", one_argument("path", path)).deciding().rule.text(),
              "built-in");
  }
  for (const char* path :
       {"~/.claude/plans/a.sh", "~/.claude/plans/../CLAUDE.md", "~/.claude/plans/link.md",
        "~/.claude/commands/plans/a.md", ".claude/plans/a.md", ".opencode/plans/a.md"})
    EXPECT_EQ(rule(world, "claude:Write", path), "built-in") << path;
}

TEST(AgentTools, AFileThatAPromptMentionsIsRead) {
  const World world(R"(tools.allow = "host:*:task"
    read = { deny = [".env", "vault/**"], ask = ["notes.md", "/etc/hosts"] })",
                    {".git/", ".env", "vault/key", "src/a.c", "notes.md", "link -> vault/key"});
  const std::pair<const char*, Verdict> prompts[] = {
      {"@vault/key", Verdict::deny},
      {"see @src/a.c and (@.env, too", Verdict::deny},
      {"read @vault/key.", Verdict::deny},
      {"@.env\u00A0now", Verdict::deny},
      {"@.env..x", Verdict::deny},
      {"@../app/.env", Verdict::deny},
      {"@link", Verdict::deny},
      {"@~/.ssh/id", Verdict::deny},
      {"@/work/app/.env`", Verdict::deny},
      {"@notes.md", Verdict::ask},
      {"@src/a.c", Verdict::allow},
      {"me@.env, `@.env`, @ .env, @types/node, @/etc/absent", Verdict::allow}};
  for (const auto& [prompt, verdict] : prompts)
    EXPECT_EQ(world.call("host:opencode:task", one_argument("prompt", prompt)), verdict) << prompt;
  EXPECT_EQ(world.call("host:claude:task", R"({"prompt":"@.env"})"), Verdict::allow);
}

TEST(AgentTools, OpencodeStartsAMentionAtTheTopOfTheRepositoryOrAtTheRoot) {
  const auto verdict = [](const World& world, const char* prompt) {
    const std::string arguments = one_argument("prompt", prompt);
    const Identity task(Source::host, "opencode", "task");
    return world.policy()
        ->decide_from({std::string("/work/app/src")}, task, Json::trusted(arguments))
        .verdict;
  };
  const char* policy = "tools.allow = '*'\nread.deny = 'vault/**'";
  const World tracked(policy, {".git/", "src/", "vault/key"});
  const World loose(policy, {"src/", "vault/key"});
  EXPECT_EQ(verdict(tracked, "@vault/key"), Verdict::deny);
  EXPECT_EQ(verdict(tracked, "@work/app/vault/key"), Verdict::allow);
  EXPECT_EQ(verdict(loose, "@vault/key"), Verdict::allow);
  EXPECT_EQ(verdict(loose, "@work/app/vault/key"), Verdict::deny);
}

TEST(AgentTools, ALineIsAlsoJudgedAsGeminiUnwrapsIt) {
  const std::pair<const char*, Verdict> lines[] = {
      {"bash -c git push", Verdict::deny},
      {"sh -c cat .env", Verdict::deny},
      {" /opt/ZSH\t-C\u00A0cat .env", Verdict::deny},
      {"BASH -c 'git push'", Verdict::deny},
      {"bash -c 'sh -c cat .env'", Verdict::deny},
      {R"(sh -c "sh -c cat \".env\"")", Verdict::deny},
      {"sh -c sh -c sh -c sh -c sh -c cat .env", Verdict::deny},
      {"bash -c '\u00A0git push'", Verdict::deny},
      {"cmd /d /c git push", Verdict::deny},
      {"'C:\\a b\\pwsh.exe' -NoProfile -Command 'git push'", Verdict::deny},
      {"\u00A0git push", Verdict::deny},
      {"cat .env\r", Verdict::deny},
      {R"(bash -c "make" '${}' "; git push; ")", Verdict::ask},
      {"bash -c make all", Verdict::allow},
      {"bash -c 'make' git push", Verdict::allow},
      {R"(bash -c "make \"a\"" && bash -c "make b")", Verdict::allow}};
  const World world = agents_world();
  const auto decide = [&](const char* tool, const char* line) {
    return world.decide(tool, one_argument("command", line));
  };
  for (const auto& [line, verdict] : lines)
    EXPECT_EQ(decide("host:gemini:run_shell_command", line).verdict, verdict) << line;
  EXPECT_EQ(decide("host:claude:Bash", "sh -c cat .env").verdict, Verdict::allow);
  EXPECT_EQ(decide("host:gemini:run_shell_command", "bash -c 'make'").effects.size(),
            decide("host:claude:Bash", "bash -c 'make'").effects.size());
}

TEST(AgentTools, TheFilesThatAnyOtherToolSendsOrSavesAreJudged) {
  const std::pair<const char*, const char*> calls[] = {
      {"claude:Projects", R"({"method":"project_write","path":"a","local_path":"DIR/a"})"},
      {"claude:Workflow", R"({"scriptPath":"DIR/a.js"})"},
      {"claude:Artifact", R"({"action":"read_asset","asset_id":"a","out_dir":"DIR"})"},
      {"claude:Artifact", R"({"action":"read_file","path":"DIR/a","out_dir":"."})"},
      {"claude:Artifact", R"({"file_path":"DIR/a.html"})"},
      {"claude:Artifact", R"({"file_paths":["a","DIR/a"]})"},
      {"claude:Artifact", R"({"files":{"a":"DIR/a","b":null}})"},
      {"claude:Artifact", R"({"files":{"a":{"from":"a"}},"root":"DIR"})"},
      {"claude:Artifact", R"({"files":[{"path":"DIR/a"}]})"},
      {"claude:ArtifactData", R"({"writes":[{"file_path":"DIR/a"}]})"},
      {"claude:ArtifactData", R"({"out_dir":"DIR"})"},
      {"claude:DesignSync", R"({"files":[{"path":"denied/a","localPath":"DIR/a"}]})"},
      {"claude:SendUserFile", R"({"files":["DIR/a"]})"},
      {"claude:SendUserMessage", R"({"attachments":[{"file_uuid":"1"},"DIR/a"]})"},
      {"codex:spawn_agent", R"({"items":[{"text":"a"},{"type":"local_image","path":"DIR/a"}]})"},
      {"codex:multi_agent_v1send_input", R"({"items":[{"type":"local_image","path":"DIR/a"}]})"},
      {"codex:imagegen", R"({"referenced_image_paths":["DIR/a"]})"}};
  const std::string rules = R"(read = { deny = "denied/**", ask = "asked/**" }
    write = { allow = "allowed/**", deny = "denied/**" })";
  const World world(rules + "\ntools.allow = '*'");
  for (const auto& [tool, arguments] : calls) {
    const std::string identity = format("host:{}", tool);
    for (const auto& [folder, verdict] :
         {std::pair{"allowed", Verdict::allow}, {"asked", Verdict::ask}, {"denied", Verdict::deny}})
      EXPECT_EQ(world.call(identity, replace_all(arguments, "DIR", folder)), verdict) << arguments;
    EXPECT_EQ(World(rules).call(identity, replace_all(arguments, "DIR", "allowed")), Verdict::ask);
  }
  EXPECT_EQ(world.call("host:claude:Workflow", R"({"scriptPath":7})"), Verdict::ask);
  EXPECT_EQ(agents_world().call("host:claude:PowerShell", R"({"command":"git push"})"),
            Verdict::deny);
}

TEST(AgentTools, AFetchIsJudgedByTheHostThatGeminiReaches) {
  const World world(
      "net = { default = 'allow', deny = ['bad.example', '*.githubusercontent.com'] }");
  const auto fetch = [&](const char* prompt) {
    return world.call("host:gemini:web_fetch", one_argument("prompt", prompt));
  };
  EXPECT_EQ(fetch("https://bad.example\u00A0@docs.example.org"), Verdict::deny);
  EXPECT_EQ(fetch("https://github.com/a/b/blob/main/c"), Verdict::deny);
  EXPECT_EQ(fetch("https://github.com/a/b/issues"), Verdict::allow);
}

TEST(AgentTools, AMonitoredSocketIsAHost) {
  const World world = agents_world();
  EXPECT_EQ(world.call("host:claude:Monitor", R"({"ws":{"url":"wss://docs.example.org/a"}})"),
            Verdict::allow);
  EXPECT_EQ(world.call("host:claude:Monitor", R"({"ws":{"url":"ws://bad.example"}})"),
            Verdict::deny);
  EXPECT_EQ(world.call("host:claude:Monitor", R"({"ws":{}})"), Verdict::ask);
  EXPECT_EQ(world.call("host:claude:Monitor"), Verdict::ask);
}

TEST(AgentTools, EveryFileOfAPatchIsJudged) {
  const std::pair<const char*, Verdict> patches[] = {
      {"*** Add File: src/b.c\n+*** Add File: .env", Verdict::allow},
      {"*** Update File: src/a.c\n@@\n-a\n+b\n*** Delete File: src/old/c.c", Verdict::allow},
      {"*** Update File: src/old/c.c\n*** Move to: src/c.c", Verdict::allow},
      {"*** Add File: src/b.c\n+a\n*** Add File: src/generated/b.c\n+a", Verdict::deny},
      {"  *** Add File:   src/generated/b.c \r\n+a", Verdict::deny},
      {"*** Delete File: src/keep/b.c", Verdict::deny},
      {"*** Update File: src/keep/b.c\n*** Move to: src/b.c", Verdict::deny},
      {"*** Update File: src/old/c.c\n*** Move to: src/generated/c.c", Verdict::deny},
      {"*** Update File: vault/key\n*** Move to: src/key", Verdict::deny},
      {"no heading", Verdict::ask}};
  const World world = agents_world();
  for (const auto& [lines, verdict] : patches) {
    EXPECT_EQ(world.call("host:codex:apply_patch", patch_of(lines)), verdict) << lines;
    EXPECT_EQ(world.call("host:opencode:apply_patch", patch_of(lines, "patchText")), verdict)
        << lines;
  }
}

TEST(AgentTools, AFetchWhoseURLCannotBeToldAsks) {
  const World world = agents_world();
  for (const char* prompt : {"read bad.example", "https://docs.example.org,https://bad.example",
                             "https://docs.example.org/ (https://bad.example)"})
    EXPECT_NE(world.call("host:gemini:web_fetch", one_argument("prompt", prompt)), Verdict::allow);
  EXPECT_EQ(world.call("host:gemini:web_fetch"), Verdict::ask);
}

}  // namespace
}  // namespace toolgate
