// Tells a program's options from its operands, by a table in one string.
//
// The table has entries between spaces. `-abc` is three short options and `--all` a long one. A
// sign may follow: `=` if it takes a value, `?` if it takes one only in the same word, `:` if it
// takes none. After the sign may come the letter of an OptionRole.
#pragma once

#include <cstdint>
#include <optional>

#include "ruleset/shell/arguments.h"

namespace toolgate {

enum class OptionRole : char {
  none = ' ',
  harmless = 'h',  // An `allow` rule need not name it.
  folder = 'c',    // The program runs there.
  variable = 'v',  // The value names one that changes.
  reads = 'r',
  writes = 'w',
  script = 's',        // It stands in for the first operand, a script or a pattern.
  pattern_file = 'f',  // The same, from a file.
  pair = '2',          // It takes a second value.
  recursive = 'R',
  filter = 'g',  // A glob for the files that are searched.
  in_place = 'i',
  target_folder = 't',
  target_file = 'T',  // The last operand is the new name, even if it is a folder.
  url = 'u',
  data = 'd',         // `@file` in the value is read.
  output = 'o',       // A download goes there.
  remote_name = 'O',  // A download is named for its URL.
  placeholder = 'p',
  query = 'q',  // The program then only tells, and does nothing.
};

struct GivenOption {
  OptionRole role = OptionRole::none;
  std::optional<ShellArgument> value;
  std::size_t first_word = 0;
  std::size_t end_word = 0;
};

struct GivenOptions {
  std::vector<GivenOption> options;
  std::vector<ShellArgument> operands;
  std::string doubt;  // About the first option that is unknown or computed.

  const GivenOption* find(OptionRole role) const;
};

enum class OptionsEnd : std::uint8_t {
  never,       // They may stand between operands.
  at_operand,  // All from there on is an operand.
  at_unknown,  // The same, and also from the first word that is no known option.
};

// The first of `words` is the program.
GivenOptions read_options(std::string_view table, ShellArguments words, OptionsEnd end);

// Whether `word` is one of those between the spaces of `list`.
bool is_listed_in(std::string_view list, std::string_view word);

}  // namespace toolgate
