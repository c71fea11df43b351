// Reads lists, pipelines, compound commands and redirections.
#include <algorithm>
#include <utility>

#include "ruleset/shell/parser.h"

namespace toolgate::inline ruleset {
namespace {

using NodeKind = ShellNode::Kind;

constexpr std::string_view closing_keywords[] = {"then", "elif", "else", "fi",
                                                 "do",   "done", "esac", "}"};
constexpr std::string_view arithmetic_tests[] = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"};

struct RedirectionOperator {
  std::string_view text;
  Redirection::Kind kind;
  bool needs_bash = false;
};

// Each comes before those that it starts with.
constexpr RedirectionOperator redirection_operators[] = {
    {"<<<", Redirection::Kind::text, true},  {"<<-", Redirection::Kind::text},
    {"<<", Redirection::Kind::text},         {"<&", Redirection::Kind::duplicate},
    {"<>", Redirection::Kind::read_write},   {"<", Redirection::Kind::read},
    {">&", Redirection::Kind::duplicate},    {">>", Redirection::Kind::write},
    {">|", Redirection::Kind::write},        {">", Redirection::Kind::write},
    {"&>>", Redirection::Kind::write, true}, {"&>", Redirection::Kind::write, true}};

bool is_number_word(const ShellWord& word) {
  return std::ranges::all_of(word.pieces, [](const WordPiece& piece) {
    return piece.kind == WordPiece::Kind::number ||
           (piece.kind == WordPiece::Kind::text &&
            piece.text.find_first_not_of("0123456789") == std::string::npos);
  });
}

// Bash takes the operands of these as expressions, in which an array's index can run a command.
bool evaluates_operands(const std::vector<ShellWord>& words) {
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    const std::string_view test = words[i].bare();
    if (test == "-v" || test == "=~") return true;
    if (std::ranges::count(arithmetic_tests, test) > 0 &&
        !(is_number_word(words[i - 1]) && is_number_word(words[i + 1])))
      return true;
  }
  return false;
}

}  // namespace

char ShellParser::peek() {
  while (text_.substr(at_).starts_with("\\\n")) at_ += 2;
  return at_ < text_.size() && !progress_.is_past_limit() ? text_[at_] : '\0';
}

bool ShellParser::take(std::string_view expected) {
  const std::size_t start = at_;
  for (const char character : expected) {
    if (peek() != character) {
      at_ = start;
      return false;
    }
    ++at_;
  }
  return true;
}

bool ShellParser::looking_at(std::string_view expected) {
  const std::size_t start = at_;
  const bool found = take(expected);
  at_ = start;
  return found;
}

std::string ShellParser::next_keyword() {
  const std::size_t start = at_;
  std::string word;
  while (word.size() <= std::string_view("function").size() && at_word()) word += text_[at_++];
  at_ = start;
  return word;
}

void ShellParser::doubt(std::string_view what) {
  ShellScript& script = progress_.script;
  if (!script.doubt.empty()) return;
  script.doubt = what;
  script.doubted_part = text_.substr(command_start_, text_.find('\n', at_) - command_start_);
}

void ShellParser::skip_blanks() {
  while (peek() == ' ' || peek() == '\t') ++at_;
  if (peek() == '#') at_ = std::min(text_.find('\n', at_), text_.size());
}

void ShellParser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) {
    for (const PendingDocument& document : std::exchange(pending_, {})) read_document(document);
  }
}

bool ShellParser::take_keyword(std::string_view keyword) {
  skip_blanks();
  return next_keyword() == keyword && take(keyword);
}

void ShellParser::expect(std::string_view keyword) {
  if (!(keyword == ")" ? take(keyword) : take_keyword(keyword)))
    doubt(format("a missing `{}`", keyword));
}

bool ShellParser::at_list_end() {
  return peek() == '\0' || peek() == ')' || looking_at(";;") || looking_at(";&") ||
         std::ranges::count(closing_keywords, next_keyword()) > 0;
}

ShellNode* ShellParser::make(NodeKind kind, std::vector<const ShellNode*> children) {
  return &progress_.script.nodes.emplace_back(
      ShellNode{.kind = kind, .children = std::move(children)});
}

const ShellNode* ShellParser::read_all() {
  ShellNode* all = make(NodeKind::sequence, {read_list()});
  while (peek() != '\0') {
    doubt("a closing word or sign with nothing to close");
    at_word() ? void(read_word()) : void(++at_);
    ++progress_.words;
    all->children.push_back(read_list());
  }
  if (!pending_.empty()) doubt("a here-document with no end");
  return all;
}

ShellNode* ShellParser::read_list() {
  ShellNode* list = make(NodeKind::sequence);
  for (skip_lines(); !at_list_end(); skip_lines()) {
    const ShellNode* chain = read_chain();
    if (take("&")) {
      chain = make(NodeKind::subshell, {chain});
    } else if (!at_list_end() && !take(";") && peek() != '\n') {
      doubt("a function, an array or a misplaced word");
    }
    list->children.push_back(chain);
  }
  return list;
}

ShellNode* ShellParser::read_chain() {
  ShellNode* first = read_pipeline();
  if (!looking_at("&&") && !looking_at("||")) return first;
  ShellNode* chain = make(NodeKind::sequence, {first});
  while (true) {
    const bool after_success = take("&&");
    if (!after_success && !take("||")) return chain;
    skip_lines();
    ShellNode* next = read_pipeline();
    next->runs = after_success ? ShellNode::Runs::after_success : ShellNode::Runs::after_failure;
    chain->children.push_back(next);
  }
}

ShellNode* ShellParser::read_pipeline() {
  const bool negates = take_keyword("!");
  if (negates || take_keyword("time")) {
    if (!negates) take_keyword("-p");
    skip_blanks();
    if (peek() == '-') doubt("an option of `time`");
    // Where `time` is a program, a `cd` behind it has no effect.
    ShellNode* prefixed = make(negates ? NodeKind::negation : NodeKind::choice);
    nested([&] { prefixed->children.push_back(read_pipeline()); });
    return prefixed;
  }
  std::vector<const ShellNode*> stages;
  ShellNode* last = read_command();
  while (!looking_at("||") && take("|")) {
    if (take("&")) progress_.script.needs_bash = true;
    skip_lines();
    stages.push_back(std::exchange(last, read_command()));
  }
  if (stages.empty()) return last;
  stages.push_back(last);
  return make(NodeKind::pipeline, std::move(stages));
}

ShellNode* ShellParser::read_command() {
  skip_blanks();
  const std::size_t start = command_start_ = at_;
  ++progress_.words;
  ShellNode* node = nullptr;
  nested([&] { node = read_compound(); });
  if (node == nullptr) node = read_simple();
  node->source = since(start);
  for (skip_blanks(); read_redirection(*node);) skip_blanks();
  return node;
}

// Null at a simple command.
ShellNode* ShellParser::read_compound() {
  if (looking_at("((")) {
    doubt("arithmetic");
    ShellNode* node = make(NodeKind::choice);
    take("(");
    skim(node->words.emplace_back(), '(', ')');
    return node;
  }
  if (const bool is_subshell = take("("); is_subshell || take_keyword("{")) {
    ShellNode* node = make(is_subshell ? NodeKind::subshell : NodeKind::sequence, {read_list()});
    expect(is_subshell ? ")" : "}");
    return node;
  }
  if (take_keyword("while") || take_keyword("until")) {
    ShellNode* round = make(NodeKind::choice, {read_list()});
    expect("do");
    round->children.push_back(read_list());
    expect("done");
    return make(NodeKind::loop, {round});
  }
  if (take_keyword("if")) return read_if();
  if (take_keyword("for")) return read_for();
  if (take_keyword("case")) return read_case();
  if (looking_at("[[") && next_keyword() == "[[") return read_condition();
  if (const bool is_named = take_keyword("function"); is_named || take_keyword("coproc")) {
    doubt("a function or a coprocess");
    skip_blanks();
    if (is_named) read_word();
    return make(NodeKind::choice, {read_command()});
  }
  return nullptr;
}

ShellNode* ShellParser::read_if() {
  ShellNode* node = make(NodeKind::branch);
  do {
    node->children.push_back(read_list());
    expect("then");
    node->children.push_back(read_list());
  } while (take_keyword("elif"));
  if (take_keyword("else")) node->children.push_back(read_list());
  expect("fi");
  return node;
}

ShellNode* ShellParser::read_for() {
  ShellNode* node = make(NodeKind::each);
  skip_blanks();
  node->words.push_back(read_word());
  if (take("(")) skim(node->words.front(), '(', ')');
  const std::string_view name = node->words.front().bare();
  if (name.empty() || variable_name_length(name) != name.size()) doubt("this form of `for`");
  skip_lines();
  expect("in");
  for (skip_blanks(); at_word(); skip_blanks()) node->words.push_back(read_word());
  take(";");
  skip_lines();
  expect("do");
  node->children.push_back(read_list());
  expect("done");
  return node;
}

ShellNode* ShellParser::read_case() {
  ShellNode* node = make(NodeKind::choice);
  skip_blanks();
  node->words.push_back(read_word());
  skip_lines();
  expect("in");
  for (skip_lines(); next_keyword() != "esac"; skip_lines()) {
    take("(");
    do {
      skip_blanks();
      node->words.push_back(read_word());
      skip_blanks();
    } while (take("|"));
    expect(")");
    node->children.push_back(read_list());
    if (!take(";;")) break;
  }
  expect("esac");
  return node;
}

ShellNode* ShellParser::read_condition() {
  progress_.script.needs_bash = true;
  ShellNode* node = make(NodeKind::simple);
  for (; next_keyword() != "]]"; skip_blanks()) {
    if (at_word()) {
      node->words.push_back(read_word());
      if (peek() == '(') doubt("an extended pattern");
    } else if (!take("&&") && !take("||") && !take("(") && !take(")") && !take("<") && !take(">")) {
      break;
    }
  }
  expect("]]");
  if (evaluates_operands(node->words)) doubt("arithmetic or a regex in `[[`");
  return node;
}

ShellNode* ShellParser::read_simple() {
  ShellNode* node = make(NodeKind::simple);
  bool has_program = false;
  for (std::size_t end = at_;; end = at_) {
    skip_blanks();
    if (read_redirection(*node)) continue;
    if (!at_word()) {
      at_ = end;
      break;
    }
    const ShellWord& word = node->words.emplace_back(read_word());
    const std::string_view bare = word.bare();
    if (bare.starts_with('{') && (peek() == '<' || peek() == '>')) doubt("a named descriptor");
    if (has_program || !word.assigned_name().empty()) continue;
    has_program = true;
    const std::string_view start = word.pieces.empty() ? std::string_view() : word.pieces[0].text;
    if (const std::size_t name = variable_name_length(start);
        name > 0 && start.substr(name).starts_with('['))
      doubt("an array");
  }
  if (node->words.empty() && node->redirections.empty()) doubt("a missing command");
  return node;
}

bool ShellParser::read_redirection(ShellNode& node) {
  const std::size_t start = at_;
  std::string descriptor;
  while (peek() >= '0' && peek() <= '9') descriptor += text_[at_++];
  const bool may_redirect = !at_word() && (descriptor.empty() || peek() != '&');
  const auto* found = std::ranges::find_if(
      redirection_operators, [&](const auto& each) { return may_redirect && take(each.text); });
  if (found == std::end(redirection_operators)) {
    at_ = start;
    return false;
  }
  progress_.script.needs_bash = progress_.script.needs_bash || found->needs_bash;
  if (descriptor.size() > 1) doubt("a descriptor past 9");
  // It could then be opened for writing, as /dev/stdout.
  if ((descriptor == "1" || descriptor == "2") && found->text.starts_with('<'))
    doubt("input on a descriptor for output");
  skip_blanks();
  if (found->kind == Redirection::Kind::duplicate && take("-")) return true;
  if (!at_word()) doubt("a redirection with no operand");
  ShellWord& operand = progress_.script.operands.emplace_back(read_word());
  node.redirections.push_back({found->kind, &operand, since(start)});
  if (found->text != "<<" && found->text != "<<-") return true;

  PendingDocument& document = pending_.emplace_back(&operand, "", false, found->text == "<<-");
  for (const WordPiece& piece : operand.pieces) {
    document.delimiter += piece.text;
    document.is_quoted = document.is_quoted || piece.quoted;
  }
  if (document.delimiter.empty() || operand.source.find_first_of("$`(\n\t") != std::string::npos)
    doubt("this delimiter of a here-document");
  operand = {};
  return true;
}

std::string ShellParser::read_document_line(bool joins_lines) {
  std::string line;
  while (at_ < text_.size()) {
    const char character = text_[at_++];
    if (character == '\n') break;
    if (character != '\\' || !joins_lines || at_ == text_.size()) {
      line += character;
    } else if (const char escaped = text_[at_++]; escaped != '\n') {
      line.append({character, escaped});
    } else {
      progress_.script.needs_bash = true;  // Shells differ on a delimiter that is joined up.
    }
  }
  return line;
}

void ShellParser::read_document(const PendingDocument& document) {
  std::string body;
  while (true) {
    if (at_ == text_.size()) {
      doubt("a here-document with no end");
      break;
    }
    std::string line = read_document_line(!document.is_quoted);
    if (document.strips_tabs) line.erase(0, line.find_first_not_of('\t'));
    if (line == document.delimiter) break;
    if (in_substitution_ && line.starts_with(document.delimiter) && line.contains(')'))
      doubt("a here-document that ends with its substitution");
    body.append(line).append("\n");
  }
  if (document.is_quoted) {
    document.body->pieces.push_back({.quoted = true, .text = std::move(body)});
  } else {
    ShellParser(progress_, std::move(body)).read_expanding_text(*document.body, '\0');
  }
}

Result<std::unique_ptr<const ShellScript>> parse_shell(std::string_view line) {
  if (line.size() > max_line_bytes)
    return fail("the command line is past the limit of {} MiB", max_line_bytes >> 20U);
  if (line.contains('\0')) return fail("the command line holds a NUL character");
  auto script = std::make_unique<ShellScript>();
  ShellParser::Progress progress{*script};
  script->root = ShellParser(progress, std::string(line)).read_all();
  if (progress.depth > max_line_depth)
    return fail("the command line nests deeper than {} levels", max_line_depth);
  if (progress.is_past_limit())
    return fail("the command line has more than {} words and commands", max_line_words);
  // Bash marks quoted text with these two.
  if (script->doubt.empty() && line.find_first_of("\x01\x7F") != std::string_view::npos) {
    script->doubt = "a control character";
    script->doubted_part = script->texts.front();
  }
  return script;
}

}  // namespace toolgate::inline ruleset
