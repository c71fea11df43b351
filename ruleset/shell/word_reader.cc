// Reads one word: its quotes, escapes and expansions.
#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "ruleset/shell/parser.h"

namespace toolgate::inline ruleset {
namespace {

using PieceKind = WordPiece::Kind;

constexpr std::size_t max_expansion_shown = 80;

bool is_name_character(char character) {
  return character == '_' || (character >= '0' && character <= '9') ||
         (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

void add_word_text(ShellWord& word, std::string_view text, bool quoted) {
  std::vector<WordPiece>& pieces = word.pieces;
  if (pieces.empty() || pieces.back().kind != PieceKind::text || pieces.back().quoted != quoted)
    pieces.push_back({.quoted = quoted});
  pieces.back().text += text;
}

void add_expansion(ShellWord& word, PieceKind kind, bool quoted, std::string_view source) {
  word.pieces.push_back({kind, quoted, cut(source, max_expansion_shown)});
}

// Takes what stands between `${` and `}`. Other forms assign, evaluate or nest.
bool is_plain_parameter(std::string_view inside) {
  if (inside.starts_with('#') && inside.size() > 1) inside.remove_prefix(1);
  std::size_t name = variable_name_length(inside);
  if (name == 0 && inside.find_first_of("0123456789@*?#") == 0) name = 1;
  if (name == 0) return false;
  inside.remove_prefix(name);
  if (inside.size() > 2 && inside[0] == '[' && inside.find_first_of("0123456789@") == 1 &&
      inside[2] == ']')
    inside.remove_prefix(3);
  if (inside.starts_with(":-") || inside.starts_with(":+") || inside.starts_with(":?"))
    inside.remove_prefix(1);
  return inside.empty() || (inside.find_first_of("-+?#%/^,") == 0 &&
                            inside.find_first_of("$`'\"\\{(\n") == std::string_view::npos);
}

// The text that `cat <<'X'` prints, if the list is no more than that.
const std::string* printed_document(const ShellNode& list) {
  if (list.children.size() != 1) return nullptr;
  const ShellNode& cat = *list.children.front();
  if (cat.kind != ShellNode::Kind::simple || cat.words.size() != 1 ||
      cat.words.front().bare() != "cat" || cat.redirections.size() != 1)
    return nullptr;
  const auto& [kind, body, source] = cat.redirections.front();
  const bool is_document = source.starts_with("<<") && body->source.empty();
  if (!is_document || body->pieces.size() != 1 || body->pieces.front().kind != PieceKind::text)
    return nullptr;
  return &body->pieces.front().text;
}

}  // namespace

std::size_t variable_name_length(std::string_view text) {
  if (text.empty() || (text.front() >= '0' && text.front() <= '9')) return 0;
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
}

std::string_view ShellWord::bare() const {
  if (pieces.size() != 1 || pieces.front().kind != PieceKind::text || pieces.front().quoted)
    return {};
  return pieces.front().text;
}

std::string_view ShellWord::assigned_name() const {
  if (pieces.empty() || pieces.front().kind != PieceKind::text || pieces.front().quoted) return {};
  const std::string_view text = pieces.front().text;
  const std::string_view name = text.substr(0, variable_name_length(text));
  const std::string_view rest = text.substr(name.size());
  return rest.starts_with('=') || rest.starts_with("+=") ? name : std::string_view();
}

bool ShellParser::at_word() {
  return peek() != '\0' &&
         (!shell_separators.contains(peek()) || looking_at("<(") || looking_at(">("));
}

ShellWord ShellParser::read_word() {
  ShellWord word;
  ++progress_.words;
  const std::size_t start = at_;
  while (at_word()) {
    if (read_expansion(word, false)) continue;
    const std::size_t from = at_;
    const char character = text_[at_++];
    if (character == '\'') {
      read_single_quoted(word);
    } else if (character == '"') {
      read_expanding_text(word, '"');
    } else if (character == '<' || character == '>') {
      take("(");
      progress_.script.needs_bash = true;
      word.substitutions.push_back(read_substitution());
      add_expansion(word, PieceKind::stream, true, since(from));
    } else if (character != '\\') {
      add_word_text(word, since(from), false);
    } else if (at_ < text_.size()) {
      add_word_text(word, text_.substr(at_++, 1), true);
    } else {
      doubt("a backslash at the end");
    }
  }
  word.source = since(start);
  return word;
}

void ShellParser::read_single_quoted(ShellWord& word) {
  const std::size_t end = text_.find('\'', at_);
  if (end == std::string_view::npos) doubt("a quote that is never closed");
  add_word_text(word, text_.substr(at_, end - at_), true);
  at_ = std::min(end, text_.size() - 1) + 1;
}

// What follows `$'`.
void ShellParser::read_escaped_string(ShellWord& word) {
  constexpr std::string_view letters = "abefnrtv\\'\"";
  constexpr std::string_view meanings = "\a\b\x1B\f\n\r\t\v\\'\"";
  progress_.script.needs_bash = true;
  std::string text;
  while (at_ < text_.size() && text_[at_] != '\'') {
    const char character = text_[at_++];
    if (character != '\\' || at_ == text_.size()) {
      text += character;
    } else if (const std::size_t known = letters.find(text_[at_]); known < letters.size()) {
      text += meanings[known];
      ++at_;
    } else {
      const bool is_hex = text_[at_] == 'x';
      const std::string_view digits = text_.substr(at_ += is_hex ? 1 : 0, is_hex ? 2 : 3);
      unsigned code = 0;
      const char* first = std::to_address(digits.begin());
      at_ += static_cast<std::size_t>(
          std::from_chars(first, first + digits.size(), code, is_hex ? 16 : 8).ptr - first);
      if (code < 2 || code >= 0x7F) doubt("this escape in $'…'");
      text += code == 0 ? '?' : static_cast<char>(code);
    }
  }
  if (!take("'")) doubt("a quote that is never closed");
  add_word_text(word, text, true);
}

// Between double quotes, or with no closer all of a here-document.
void ShellParser::read_expanding_text(ShellWord& word, char closer) {
  add_word_text(word, "", true);
  while (peek() != closer && peek() != '\0') {
    if (read_expansion(word, true)) continue;
    if (peek() == '\\' && at_ + 1 < text_.size()) {
      const char next = text_[at_ + 1];
      if (next == '$' || next == '`' || next == '\\' || next == closer) ++at_;
    }
    add_word_text(word, text_.substr(at_++, 1), true);
  }
  if (closer != '\0' && !take("\"")) doubt("a quote that is never closed");
}

bool ShellParser::read_expansion(ShellWord& word, bool quoted) {
  if (peek() != '$' && peek() != '`') return false;
  ++progress_.words;
  nested([&] { text_[at_++] == '$' ? read_dollar(word, quoted) : read_backquoted(word, quoted); });
  return true;
}

void ShellParser::read_dollar(ShellWord& word, bool quoted) {
  const std::size_t start = at_ - 1;
  const char next = peek();
  if (looking_at("((")) {
    take("(");
    const std::string_view inside = skim(word, '(', ')');
    // A variable's value is evaluated in turn, and can run a command.
    if (!inside.ends_with(')') || inside.find_first_of("()", 1) != inside.size() - 1 ||
        inside.find_first_not_of("0123456789+-*/%() ") != std::string_view::npos)
      doubt("arithmetic");
    add_expansion(word, PieceKind::number, quoted, since(start));
  } else if (take("(")) {
    const ShellNode* list = read_substitution();
    if (const std::string* text = quoted ? printed_document(*list) : nullptr) {
      add_word_text(word, std::string_view(*text).substr(0, text->find_last_not_of('\n') + 1),
                    true);
      return;
    }
    word.substitutions.push_back(list);
    add_expansion(word, PieceKind::opaque, quoted, since(start));
  } else if (!quoted && take("'")) {
    read_escaped_string(word);
  } else if (next == '{' || is_name_character(next) || std::string_view("@*?#$!-").contains(next)) {
    read_parameter(word, quoted);
  } else {
    if (next == '[' || (next == '"' && !quoted)) doubt("this use of $");
    // In zsh these are flags of an expansion.
    if (std::string_view("=~^+").contains(next)) progress_.script.needs_bash = true;
    add_word_text(word, "$", quoted);
  }
}

void ShellParser::read_parameter(ShellWord& word, bool quoted) {
  std::string name(1, text_[at_++]);
  if (name == "{") {
    name = skim(word, '{', '}');
    if (!is_plain_parameter(name)) doubt("this form of ${…}");
  } else if (variable_name_length(name) > 0) {
    while (is_name_character(peek())) name += text_[at_++];
    if (peek() == '[') progress_.script.needs_bash = true;  // In zsh, an index.
  }
  if (variable_name_length(name) == name.size()) {
    word.pieces.push_back({PieceKind::variable, quoted, std::move(name)});
    return;
  }
  const bool is_number = name == "?" || name == "#" || name == "$";
  // "$@" is many words even in quotes.
  add_expansion(word, is_number ? PieceKind::number : PieceKind::opaque,
                quoted && !name.contains('@'), name.size() == 1 ? "$" + name : "${" + name + "}");
}

void ShellParser::read_backquoted(ShellWord& word, bool quoted) {
  const std::size_t start = at_ - 1;
  std::string inside;
  while (peek() != '`' && peek() != '\0') {
    if (peek() == '\\' && at_ + 1 < text_.size()) {
      const char next = text_[at_ + 1];
      if (next == '"') doubt("an escaped quote between backquotes");
      if (next == '$' || next == '`' || next == '\\') ++at_;
    }
    inside += text_[at_++];
  }
  if (!take("`")) doubt("a backquote that is never closed");
  word.substitutions.push_back(ShellParser(progress_, std::move(inside)).read_all());
  add_expansion(word, PieceKind::opaque, quoted, since(start));
}

// From after the opening parenthesis.
const ShellNode* ShellParser::read_substitution() {
  const std::size_t start = at_;
  const std::size_t outer_command = command_start_;
  std::vector<PendingDocument> outer_documents = std::exchange(pending_, {});
  const bool was_inside = std::exchange(in_substitution_, true);
  const ShellNode* list = read_list();
  expect(")");
  if (!pending_.empty() || (!outer_documents.empty() && since(start).contains('\n')))
    doubt("a here-document that crosses a substitution");
  pending_ = std::move(outer_documents);
  in_substitution_ = was_inside;
  command_start_ = outer_command;
  return list;
}

// Passes over text that is not understood up to its closer, but keeps the substitutions in it.
std::string_view ShellParser::skim(ShellWord& word, char opener, char closer) {
  const std::size_t start = at_;
  ShellWord inner;
  for (int open = 1; peek() != '\0';) {
    if (read_expansion(inner, true)) continue;
    const char character = text_[at_++];
    if (character == '\\' && at_ < text_.size()) ++at_;
    if (character == opener) ++open;
    if (character != closer || --open > 0) continue;
    std::ranges::copy(inner.substitutions, std::back_inserter(word.substitutions));
    return text_.substr(start, at_ - 1 - start);
  }
  doubt(format("a missing `{}`", closer));
  return since(start);
}

}  // namespace toolgate::inline ruleset
