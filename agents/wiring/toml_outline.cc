#include "agents/wiring/toml_outline.h"

#include "ruleset/syntax/policy_text.h"

namespace toolgate {
namespace {

class TomlOutliner {
 public:
  explicit TomlOutliner(std::string_view text)
      : text_(text), spelling_(text), at_(spelling_.line_start(0)) {
    outline_.bare = text;
  }

  TomlOutline read() {
    KeyPath table;
    while (skip_space(), at_ < text_.size()) {
      if (peek() != '[') {
        assignment(table, TomlStatement::Kind::assignment, true);
        continue;
      }
      const std::size_t begin = at_;
      const bool is_list = spelling_.at(at_ + 1) == '[';
      at_ += is_list ? 2 : 1;
      table = key({});
      at_ += is_list ? 2 : 1;
      outline_.statements.push_back(
          {.kind = is_list ? TomlStatement::Kind::list_header : TomlStatement::Kind::header,
           .key = table,
           .table_depth = table.size(),
           .whole = {begin, at_}});
    }
    return std::move(outline_);
  }

 private:
  char peek() const { return spelling_.at(at_); }
  bool at_quote() const { return peek() == '"' || peek() == '\''; }

  void skip_to(std::string_view stops) {
    at_ = std::min(text_.find_first_of(stops, at_), text_.size());
  }

  void skip_space() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (peek() != '#') return;
      for (const std::size_t end = spelling_.line_end(at_); at_ < end; ++at_)
        outline_.bare[at_] = ' ';
    }
  }

  // Stops at the "=" or "]" after it.
  KeyPath key(KeyPath parts) {
    while (true) {
      const std::size_t begin = at_ = spelling_.after_blanks(at_);
      if (at_quote()) {
        at_ = spelling_.value_end(at_);
        const auto decoded = parse_document("key = " + spelling_.slice(begin, at_));
        parts.push_back(decoded ? decoded->children.front().text : "");
      } else {
        skip_to(" \t.=]");
        parts.push_back(spelling_.slice(begin, at_));
      }
      at_ = spelling_.after_blanks(at_);
      if (peek() != '.') return parts;
      ++at_;
    }
  }

  void assignment(const KeyPath& table, TomlStatement::Kind kind, bool is_listed) {
    TomlStatement statement{.kind = kind, .table_depth = table.size(), .whole = {at_}};
    statement.key = key(table);
    statement.value_begin = at_ = spelling_.after_blanks(at_ + 1);
    statement.items = value(statement.key, is_listed);
    statement.whole.end = at_;
    if (is_listed) outline_.statements.push_back(std::move(statement));
  }

  std::vector<ByteSpan> value(const KeyPath& path, bool is_listed) {
    const char first = peek();
    std::vector<ByteSpan> items;
    if (at_quote()) {
      at_ = spelling_.value_end(at_);
    } else if (first != '[' && first != '{') {
      skip_to(",]}#\r\n");
      at_ = spelling_.before_blanks(at_);
    } else {
      for (++at_; skip_space(), at_ < text_.size() && peek() != ']' && peek() != '}';) {
        const std::size_t begin = at_;
        if (first == '{') assignment(path, TomlStatement::Kind::inline_assignment, is_listed);
        if (first == '[') value(path, false);
        items.push_back({begin, at_});
        skip_space();
        if (peek() == ',') ++at_;
      }
      ++at_;
    }
    return items;
  }

  std::string_view text_;
  PolicyText spelling_;
  std::size_t at_;
  TomlOutline outline_;
};

}  // namespace

TomlOutline outline_of_toml(std::string_view text) {
  return TomlOutliner(text).read();
}

}  // namespace toolgate
