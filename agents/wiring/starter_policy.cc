#include "agents/wiring/starter_policy.h"

#include <algorithm>

#include "agents/wiring/settings_file.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

struct ProjectKind {
  std::string_view markers;   // Any one of these files.
  std::string_view commands;  // With commas between them.
};

// Only a build or a test may take more words, since an option can write a file or run a program.
constexpr ProjectKind project_kinds[] = {
    {"Cargo.toml",
     "cargo build,cargo check,cargo test,cargo clippy $,cargo fmt $,cargo fmt --check $"},
    {"go.mod", "go build,go test,go vet ./... $,go fmt ./... $"},
    {"pyproject.toml setup.py requirements.txt pytest.ini", "pytest,python3 -m pytest"},
    {"uv.lock", "uv run pytest"},
    {"CMakeLists.txt", "cmake --build,ctest"},
    {"Makefile GNUmakefile makefile", "make $,make test $,make check $"},
    {"pom.xml", "mvn compile $,mvn test $"},
    {"gradlew", "./gradlew build $,./gradlew test $"},
};

constexpr std::string_view source_folders[] = {"src",      "lib",  "app",   "include", "cmd", "pkg",
                                               "internal", "test", "tests", "spec",    "docs"};
constexpr std::string_view usual_scripts[] = {"test", "build", "lint", "typecheck", "check"};

void add_script_commands(const std::string& root, std::vector<std::string>& commands) {
  const auto has = [&](std::string_view name) { return path_exists(join_path(root, name)); };
  std::string_view manager = "npm";
  if (has("yarn.lock")) manager = "yarn";
  if (has("pnpm-lock.yaml")) manager = "pnpm";
  if (has("bun.lock") || has("bun.lockb")) manager = "bun";
  const auto package = settings_or_none(join_path(root, "package.json"));
  for (const std::string_view script : usual_scripts) {
    if (package.at({"scripts", std::string(script)}).is_missing()) continue;
    commands.push_back(format("{} {}{}{}", manager, script == "test" ? "" : "run ", script,
                              script == "test" || script == "build" ? "" : " $"));
  }
}

std::string starter_list(std::string_view key, const std::vector<std::string>& patterns) {
  const std::vector<std::string> quoted = mapped(patterns, toml_string);
  std::string line = format("{} = [{}]", key, join(quoted, ", "));
  if (line.size() <= 100) return line;
  std::vector<std::string> rows{""};
  for (const std::string& one : quoted) {
    if (rows.back().size() + one.size() > 94) rows.emplace_back();
    rows.back() += format(" {},", one);
  }
  return format("{} = [\n {}\n]", key, join(rows, "\n "));
}

}  // namespace

std::string starter_policy(const std::string& root) {
  // One that git tracks is no secret, and hiding it would break `git commit -a`.
  std::vector<std::string> secrets{".env", ".env.*", "!.env.example"};
  for (const std::string& path : tracked_files(root, "*.env*")) {
    const std::string_view name = base_name(path);
    if ((name == ".env" || name.starts_with(".env.")) && name != ".env.example")
      secrets.push_back("!./" + escape_glob(path));
  }

  std::vector<std::string> sources;
  for (const std::string_view name : source_folders) {
    const std::string path = join_path(root, name);
    if (is_folder(path) && real_path(path) == path) sources.push_back(format("{}/**", name));
  }

  std::vector<std::string> commands{"git status", "git diff", "git log", "git show"};
  add_script_commands(root, commands);
  for (const ProjectKind& kind : project_kinds) {
    const auto is_there = [&](std::string_view name) { return path_exists(join_path(root, name)); };
    if (std::ranges::none_of(split(kind.markers, ' '), is_there)) continue;
    for (const std::string_view command : split(kind.commands, ',')) commands.emplace_back(command);
  }

  return format(
      R"(# What AI agents may do in this project. Deny beats ask, and ask beats allow. Reading the project
# needs no rule. With no rule, an agent's own permissions decide about its own tools, and the gate
# asks about the rest.
# After a change, run `toolgate trust`. `toolgate suggest` turns your answers into rules.

[read]
{}

[write]
{}

[exec]
# Builds and tests run the project's code, which an agent may have edited, and take any option.
# A last $ allows no more words.
{}
deny = ["git push --force", "git push -f", "git push --force-with-lease", "git push * +*"]

[tools]
# allow = ["mcp:SERVER:get_*"]

[net]
# allow = ["docs.example.org"]
)",
      starter_list("deny", secrets),
      sources.empty() ? R"(# allow = ["src/**"])" : starter_list("allow", sources),
      starter_list("allow", commands));
}

}  // namespace toolgate::agents
