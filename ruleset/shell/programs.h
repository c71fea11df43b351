// What the gate knows about programs. options.h explains the tables of options, and
// tests/ruleset/programs_test.cc holds each against the real program.
#pragma once

#include <cstdint>
#include <string_view>

#include "ruleset/shell/options.h"

namespace toolgate::inline ruleset {

// A program that runs its operands as a command.
struct Wrapper {
  std::string_view name;
  std::string_view options;
  std::size_t own_operands = 0;
  bool needs_rule = false;
};

enum class Operands : std::uint8_t {
  text,
  read,
  compare,          // Of a folder, it reads all that is in it.
  read_or_folder,   // With none, it reads its working folder.
  search,           // A pattern, then the same. For grep, only if it is recursive.
  script,           // A script, then files that it reads.
  read_then_write,  // The second is its output.
  write,
  mode_then_write,
  remove,
  copy,
  move,
  download,
  find,
};

struct FileCommand {
  std::string_view names;
  Operands operands = Operands::read;
  std::string_view options;
  OptionSyntax syntax = OptionSyntax::gnu;
};

std::span<const Wrapper> wrappers();
std::span<const FileCommand> file_commands();

// Both take a base name, and give null for another program.
const Wrapper* find_wrapper(std::string_view name);
const FileCommand* find_file_command(std::string_view name);

// Those that stand before a subcommand, as in `git -C dir status`.
GivenOptions read_global_options(ShellArguments words);
bool has_global_options(std::string_view name);

// Less those that are harmless or only name a folder. Empty if it has no global option.
std::vector<ShellArgument> without_harmless_options(ShellArguments words);

bool is_shell(std::string_view name);
bool groups_short_options(std::string_view name);  // Whether `-ab` is `-a -b` to it.
bool is_harmless_variable(std::string_view name);
// Whether it is known to choose what code runs, or what the shell makes of later words.
bool steers_programs(std::string_view variable);

// Also harmless where it is set in the shell alone, since no program and no shell acts on it.
bool is_script_variable(std::string_view name);

}  // namespace toolgate::inline ruleset
