#include "ruleset/syntax/habits.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "ruleset/syntax/pattern.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::inline ruleset {
namespace {

using Spellings = std::vector<std::string>;

constexpr std::string_view long_dashes[] = {"\u2012", "\u2013", "\u2014", "\u2015"};
constexpr std::string_view hyphens[] = {"\u2010", "\u2011", "\u2212", "\uFF0D"};
constexpr std::string_view claude_rule_names[] = {
    "Bash", "Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep", "WebFetch"};

bool is_word_character(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0;
}

// An editor makes one dash of `--`, and now and then of `-`, as in `-f` and `-rf`.
std::string with_plain_dashes(std::string word) {
  for (const std::string_view dash : long_dashes) {
    if (word.starts_with(dash) && !word.substr(dash.size()).starts_with(dash)) {
      const std::string_view name = std::string_view(word).substr(dash.size());
      const bool is_short = (!name.empty() && name.size() <= 2) || name.starts_with('-');
      word.replace(0, dash.size(), is_short ? "-" : "--");
    }
    word = replace_all(word, dash, "-");
  }
  for (const std::string_view hyphen : hyphens) word = replace_all(word, hyphen, "-");
  return word;
}

Spellings as_claude_rule(EffectKind kind, std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')') ||
      std::ranges::count(claude_rule_names, text.substr(0, open)) == 0)
    return {};
  text = text.substr(open + 1, text.size() - open - 2);
  if (text.starts_with("domain:")) text.remove_prefix(7);
  if (is_path(kind) && text.starts_with("//")) return {std::string(text.substr(1))};
  return {(is_path(kind) && text.starts_with('/') ? "." : "") + std::string(text)};
}

// `mcp__fs__write_file`, `mcp:fs__write_file`
Spellings as_wire_name(EffectKind kind, std::string_view text) {
  if (kind != EffectKind::tool || !text.starts_with("mcp") || !text.contains("__")) return {};
  std::string identity(text);
  while (std::ranges::count(identity, ':') < 2 && identity.contains("__"))
    identity.replace(identity.find("__"), 2, ":");
  return identity == text ? Spellings() : Spellings{identity};
}

// `mcp:fs.write_file`, `mcp:fs:write_file()`
Spellings as_method(EffectKind kind, std::string_view text) {
  if (kind != EffectKind::tool) return {};
  std::string identity(text.substr(0, text.size() - (text.ends_with("()") ? 2 : 0)));
  // A server may be named for its host, but no top-level domain has an underscore.
  const std::size_t dot = identity.rfind('.');
  if (std::ranges::count(identity, ':') == 1 && identity.find('_', dot) != std::string::npos)
    identity[dot] = ':';
  return identity == text ? Spellings() : Spellings{identity};
}

// `git {push,pull}`
Spellings as_braces(EffectKind kind, std::string_view text) {
  const std::size_t open = text.find('{');
  const std::size_t close = text.find('}', open);
  if (kind != EffectKind::exec || close == std::string_view::npos || text.find(',', open) > close)
    return {};
  Spellings choices;
  for (const std::string_view choice : split(text.substr(open + 1, close - open - 1), ','))
    choices.push_back(format("{}{}{}", text.substr(0, open), without_spaces_around(choice),
                             text.substr(close + 1)));
  return choices;
}

Spellings as_quoted(EffectKind, std::string_view text) {
  const bool is_quoted = text.size() > 2 && std::string_view("'\"`").contains(text.front()) &&
                         text.find(text.front(), 1) == text.size() - 1;
  return is_quoted ? Spellings{std::string(text.substr(1, text.size() - 2))} : Spellings();
}

Spellings as_commented(EffectKind, std::string_view text) {
  const std::size_t comment = text.find(" # ");
  if (comment == std::string_view::npos) return {};
  return {std::string(without_spaces_around(text.substr(0, comment)))};
}

// The pieces between separators that no backslash or quote holds.
Spellings pieces_of(std::string_view text, std::string_view separators) {
  Spellings pieces(1);
  char quote = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quote == '\0' && separators.contains(text[at])) {
      pieces.emplace_back();
      continue;
    }
    if (text[at] == quote) {
      quote = '\0';
    } else if (quote == '\0' && std::string_view("'\"[").contains(text[at])) {
      quote = text[at] == '[' ? ']' : text[at];
    }
    if (text[at] == '\\' && at + 1 < text.size()) pieces.back() += text[at++];
    pieces.back() += text[at];
  }
  for (std::string& piece : pieces) piece = std::string(without_spaces_around(piece));
  std::erase(pieces, "");
  return pieces;
}

Spellings as_list(EffectKind kind, std::string_view text) {
  // In a command, a comma within a word is ordinary: `cut -f1,2`.
  if (kind == EffectKind::exec && !text.contains(", ")) return {};
  if (kind != EffectKind::tool && text.contains('{')) return {};
  Spellings pieces = pieces_of(text, kind == EffectKind::exec ? "," : ",;|\n");
  if (is_path(kind) && pieces.size() == 1 && text.contains(' ')) {
    const Spellings words = pieces_of(text, " ");
    const auto is_telling = [](const std::string& word) {
      return std::string_view(".*~/").contains(word.front());
    };
    if (std::ranges::all_of(words, is_telling)) pieces = words;
  }
  if (kind == EffectKind::tool) {
    const std::string server(text.substr(0, text.rfind(':', text.find_first_of(",;|")) + 1));
    for (std::string& piece : pieces) {
      std::erase_if(piece, [](char sign) { return std::string_view("{}()").contains(sign); });
      if (!piece.contains(':')) piece.insert(0, server);
    }
  }
  return pieces.size() > 1 ? pieces : Spellings();
}

Spellings as_regex(EffectKind kind, std::string_view text) {
  const auto ends_word_with = [&](std::string_view end) {
    return text.size() > end.size() && text.ends_with(end) &&
           is_word_character(text[text.size() - end.size() - 1]);
  };
  const bool has_start = text.starts_with('^');
  const bool has_end = ends_word_with("$");
  const bool has_any = is_path(kind)
                           ? text.contains(".*") && text.contains("\\.")
                           : ends_word_with(".*") && !split(text, ' ').back().contains('/');
  if (!has_start && !has_end && !has_any) return {};
  text = text.substr(has_start ? 1 : 0);
  if (text.ends_with('$')) text.remove_suffix(1);
  std::string glob = replace_all(replace_all(text, ".*", "*"), "\\.", ".");
  if (is_path(kind) && !has_start && !glob.starts_with('*') && !glob.contains('/'))
    glob.insert(0, "*");
  return {kind == EffectKind::exec && has_end ? glob + " $" : glob};
}

Spellings as_variable(EffectKind kind, std::string_view text) {
  const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", 1);
  if (!is_path(kind) || !text.starts_with('$') || end < 3 || end >= text.size() - 1 ||
      text[end] != '/')
    return {};
  return {(text.starts_with("$HOME/") ? "~" : "**") + std::string(text.substr(end))};
}

// After `run`, a colon is part of a script's name.
Spellings as_prefix(EffectKind kind, std::string_view text) {
  const std::string_view command = kind == EffectKind::exec ? before_colon_star(text) : "";
  const auto words = split(command, ' ');
  if (command.empty() || (words.size() > 2 && words[words.size() - 2].starts_with("run")))
    return {};
  return {std::string(command)};
}

struct Habit {
  Spellings (*meanings)(EffectKind, std::string_view);
  std::string_view name;
};

constexpr Habit habits[] = {
    {as_quoted, "the quotes inside the string count"},
    {as_commented, "a comment inside the string counts"},
    {as_list, "a string is one pattern"},
    {as_claude_rule, "that is Claude Code's syntax"},
    {as_wire_name, "colons separate the parts of an identity"},
    {as_method, "colons separate the parts of an identity, and it ends with the tool's name"},
    {as_braces, "braces are not expanded"},
    {as_prefix, "a pattern covers further words without :*"},
    {as_regex, "a pattern is no regular expression"},
    {as_variable, "variables are not expanded"},
};

}  // namespace

std::string without_typography(EffectKind kind, std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  std::string plain = is_ascii ? std::string(text) : as_it_looks(text);
  if (kind == EffectKind::tool && plain.contains(' ')) {
    std::vector<std::string_view> parts = split(plain, ':');
    std::ranges::transform(parts, parts.begin(), without_spaces_around);
    return join(parts, ":");
  }
  if (is_ascii) return plain;
  // A path may be meant to have plain spaces at its ends, which is the parser's to say.
  if (without_spaces_around(text) != text || !is_path(kind))
    plain = std::string(without_spaces_around(plain));
  if (is_path(kind)) return plain;
  Spellings words;
  for (const std::string_view word : split(plain, ' '))
    words.push_back(with_plain_dashes(std::string(word)));
  plain = join(words, " ");
  for (const std::string_view quote : {"\u2018", "\u2019"}) plain = replace_all(plain, quote, "'");
  for (const std::string_view quote : {"\u201C", "\u201D"}) plain = replace_all(plain, quote, "\"");
  return plain;
}

Guess guess_meaning(EffectKind kind, std::string_view text) {
  const auto is_plain = [](char byte) {
    return is_word_character(byte) || std::string_view("/-.~:_*").contains(byte);
  };
  if (is_path(kind) && std::ranges::all_of(text, is_plain)) return {};
  if (kind == EffectKind::net && text.contains(' ') && parse_pattern(kind, text)) return {};
  Guess guess{.patterns = {std::string(text)}};
  for (const auto& [meanings, name] : habits) {
    Spellings next;
    for (const std::string& pattern : guess.patterns) {
      const Spellings found = meanings(kind, pattern);
      if (found.empty()) next.push_back(pattern);
      if (!found.empty() && guess.habit.empty()) guess.habit = name;
      next.insert(next.end(), found.begin(), found.end());
    }
    guess.patterns = std::move(next);
  }
  // Of a list that holds exceptions, the rest errs on the strict side.
  std::erase_if(guess.patterns, [&](const std::string& pattern) {
    return pattern == text || pattern.starts_with('!') || !parse_pattern(kind, pattern);
  });
  return guess;
}

std::string spelled_out(const std::vector<std::string>& patterns, std::string_view sign) {
  Spellings quoted;
  for (const std::string& pattern : patterns)
    quoted.push_back(toml_string(std::string(sign) + cut(pattern, 120)));
  return cut(join(quoted, ", "), 1000);
}

std::string_view before_colon_star(std::string_view command) {
  if (command.size() < 3 || !command.ends_with(":*")) return {};
  return without_spaces_around(command.substr(0, command.size() - 2));
}

}  // namespace toolgate::inline ruleset
