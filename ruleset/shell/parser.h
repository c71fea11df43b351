// The parser's state, shared by grammar.cc (commands) and word_reader.cc (words).
#pragma once

#include "ruleset/shell/syntax.h"

namespace toolgate::inline ruleset {

class ShellParser {
 public:
  // Common to the parsers of a line, of its backquotes and of its here-documents.
  struct Progress {
    ShellScript& script;
    std::size_t words = 0;
    int depth = 0;

    bool is_past_limit() const { return words > max_line_words || depth > max_line_depth; }
  };

  ShellParser(Progress& progress, std::string text)
      : progress_(progress), text_(progress.script.texts.emplace_back(std::move(text))) {}

  const ShellNode* read_all();

 private:
  struct PendingDocument {
    ShellWord* body;
    std::string delimiter;
    bool is_quoted;
    bool strips_tabs;
  };

  // All four look past line continuations. `peek` gives NUL at the end, and past a limit.
  char peek();
  bool take(std::string_view expected);
  bool looking_at(std::string_view expected);
  std::string next_keyword();

  std::string_view since(std::size_t start) const { return text_.substr(start, at_ - start); }
  void doubt(std::string_view what);
  void skip_blanks();
  void skip_lines();
  bool take_keyword(std::string_view keyword);
  void expect(std::string_view keyword);
  bool at_list_end();

  template <typename Read>
  void nested(Read read) {
    if (++progress_.depth <= max_line_depth) read();
    if (!progress_.is_past_limit()) --progress_.depth;
  }

  ShellNode* make(ShellNode::Kind kind, std::vector<const ShellNode*> children = {});
  ShellNode* read_list();
  ShellNode* read_chain();
  ShellNode* read_pipeline();
  ShellNode* read_command();
  ShellNode* read_compound();
  ShellNode* read_if();
  ShellNode* read_for();
  ShellNode* read_case();
  ShellNode* read_condition();
  ShellNode* read_simple();
  bool read_redirection(ShellNode& node);
  void read_document(const PendingDocument& document);
  std::string read_document_line(bool joins_lines);

  bool at_word();
  ShellWord read_word();
  void read_single_quoted(ShellWord& word);
  void read_escaped_string(ShellWord& word);
  void read_expanding_text(ShellWord& word, char closer);
  bool read_expansion(ShellWord& word, bool quoted);
  void read_dollar(ShellWord& word, bool quoted);
  void read_parameter(ShellWord& word, bool quoted);
  void read_backquoted(ShellWord& word, bool quoted);
  const ShellNode* read_substitution();
  std::string_view skim(ShellWord& word, char opener, char closer);

  Progress& progress_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t command_start_ = 0;
  bool in_substitution_ = false;
  std::vector<PendingDocument> pending_;
};

inline constexpr std::string_view shell_separators = " \t\n;&|()<>";

}  // namespace toolgate::inline ruleset
