// What the gate knows about git's subcommands and settings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ruleset/shell/arguments.h"

namespace toolgate::inline ruleset {

enum class GitOperands : std::uint8_t {
  words,     // Even after `--`, git may hand them to another subcommand as options.
  paths,     // Revisions, and paths in the work tree.
  compared,  // The same, or any two files.
  searched,  // A pattern, then paths that may be filters.
  removed,
  moved,
  action,      // The first picks another row.
  read,        // Files anywhere.
  fetched,     // Repositories and references.
  pushed,      // The first is a repository that is written.
  cloned,      // A repository, then a new folder.
  new_folder,  // The first is one.
  setting,
};

struct GitCommand {
  std::string_view names;  // `stash:list` is `git stash list`.
  GitOperands operands = GitOperands::words;
  std::string_view options;
  std::string_view log_options;  // Those that git reads in a later pass over the words.
};

std::span<const GitCommand> git_commands();
const GitCommand* find_git_command(std::string_view name);

// Whether it comes with git, but has no table. Any other name is an alias or an extension.
bool is_unfollowed_git_command(std::string_view name);

// Whether none of its options, known or not, can run a program or write outside the repository.
bool is_inert_git_command(std::string_view name);

// Whether `key=value` is known to name no program and no file.
bool is_harmless_git_setting(const ShellArgument& setting);

}  // namespace toolgate::inline ruleset
