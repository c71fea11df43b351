#include "ruleset/engine/launchers.h"

#include <algorithm>
#include <string_view>

#include "base/os/files.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

// Programs whose first operand is the thing that they run.
constexpr std::string_view launchers[] = {
    "bash",   "bun",     "bunx", "dash", "deno", "dotnet", "env",  "java",    "node",
    "nodejs", "npx",     "perl", "php",  "pipx", "pnpm",   "ruby", "python*", "sh",
    "tsx",    "ts-node", "uv",   "uvx",  "zsh",  "npm",    "yarn"};
constexpr std::string_view launcher_verbs[] = {"run", "exec", "dlx"};

bool leads_on(std::string_view word) {
  const bool sets_variable = word.contains('=') && !word.contains("==");
  return word.starts_with('-') || sets_variable || std::ranges::count(launcher_verbs, word) > 0 ||
         std::ranges::any_of(launchers,
                             [&](auto glob) { return glob_matches(glob, base_name(word)); });
}

}  // namespace

std::size_t launching_words(std::span<const std::string> command) {
  const auto runs = std::ranges::find_if_not(command, leads_on);
  return std::min(static_cast<std::size_t>(runs - command.begin()) + 1, command.size());
}

}  // namespace toolgate::inline ruleset
