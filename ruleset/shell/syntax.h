// A command line as a tree. The parser knows the part of bash that agents write. Of the rest it
// notes a doubt and reads on, so that a denied command behind it is still found.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline ruleset {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t max_line_words = 100'000;
inline constexpr int max_line_depth = 32;

struct ShellNode;

struct WordPiece {
  enum class Kind : std::uint8_t {
    text,
    variable,  // `text` is its name.
    number,    // Such as `$?`.
    stream,    // A process substitution.
    opaque,    // Any other expansion.
  };

  Kind kind = Kind::text;
  bool quoted = false;
  std::string text;
};

struct ShellWord {
  std::vector<WordPiece> pieces;
  std::vector<const ShellNode*> substitutions;
  std::string_view source;

  // The text of a word with no quotes and no expansions, else nothing.
  std::string_view bare() const;
  // The name in `NAME=value`, else nothing.
  std::string_view assigned_name() const;
};

struct Redirection {
  // The operand of `duplicate` is a descriptor, or else a file to write.
  enum class Kind : std::uint8_t { read, write, read_write, duplicate, text };

  Kind kind = Kind::read;
  const ShellWord* operand = nullptr;
  std::string_view source;
};

struct ShellNode {
  enum class Kind : std::uint8_t {
    simple,
    sequence,
    pipeline,
    subshell,
    negation,
    branch,  // Conditions and bodies in turn, then what follows `else`.
    choice,  // Any of the children may run, or none.
    loop,    // Its one child repeats.
    each,    // The same for `for`, whose first word is the variable.
  };
  enum class Runs : std::uint8_t { always, after_success, after_failure };

  Kind kind = Kind::simple;
  Runs runs = Runs::always;  // Within a sequence.
  std::vector<const ShellNode*> children;
  std::vector<ShellWord> words;
  std::vector<Redirection> redirections;
  std::string_view source;
};

struct ShellScript {
  const ShellNode* root = nullptr;
  std::string doubt;  // The first thing that was not understood, if any.
  std::string_view doubted_part;
  bool needs_bash = false;  // Another shell would read it differently.

  // What the tree points into.
  std::deque<ShellNode> nodes;
  std::deque<ShellWord> operands;
  std::deque<std::string> texts;
};

// Fails only past a limit, or on a NUL character.
Result<std::unique_ptr<const ShellScript>> parse_shell(std::string_view line);

// How many bytes at the start of `text` can name a variable.
std::size_t variable_name_length(std::string_view text);

}  // namespace toolgate::inline ruleset
