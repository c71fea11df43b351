// Tells a program's options from its operands, by a table in one string.
//
// The table has entries between spaces. `-abc` is three short options and `--all` a long one. A
// sign may follow: `=` if it takes a value, `?` if it takes one only in the same word, `:` if it
// takes none. After the sign may come the letter of an OptionRole. `#` is a count such as `-20`,
// and `#cl` also `-20c` and `-20l`. A word that the table and its syntax do not spell is a doubt.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ruleset/shell/arguments.h"

namespace toolgate::inline ruleset {

enum class OptionRole : char {
  none = ' ',
  unfollowed = '!',  // It is listed only to tell where its value ends.
  harmless = 'h',    // An `allow` rule need not name it.
  folder = 'c',      // The program runs there.
  variable = 'v',    // The value names one that changes.
  setting = 'S',     // git's `key=value`.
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
  cookie = 'b',       // A file, unless it holds `=`.
  data = 'd',         // `@file` is read.
  encoded = 'e',      // So is `name@file`.
  form = 'F',         // `name=@file` and `name=<file` are read.
  upload = 'U',       // A file, or a glob of curl's.
  report = 'W',       // A format that can name a file to write.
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
  std::string doubt;  // About the first option that is unknown, or else computed.
  bool has_unknown = false;

  const GivenOption* find(OptionRole role) const;
};

enum class OptionSyntax : std::uint8_t {
  gnu,      // `-ab` is `-a -b`, a value may be in the word, and options may follow operands.
  git,      // The same, and `--no-all` undoes `--all`.
  apart,    // As `gnu`, but a letter that takes a value ends its word.
  posix,    // As `gnu`, but all from the first operand on is an operand.
  leading,  // The same, and also from the first word that is no known option.
  words,    // As `posix`, but `-ab` is one option, and only a number may follow it in its word.
};

// The first of `words` is the program.
GivenOptions read_options(std::string_view table, ShellArguments words, OptionSyntax syntax);

// Whether `word` is one of those between the spaces of `list`.
bool is_listed_in(std::string_view list, std::string_view word);

// The row whose `names` list this one, or null.
template <typename Row>
const Row* row_naming(std::span<const Row> table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const Row& row) { return is_listed_in(row.names, name); });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace toolgate::inline ruleset
