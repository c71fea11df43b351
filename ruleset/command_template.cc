#include "ruleset/command_template.h"

#include <re2/re2.h>

namespace toolgate {
namespace {

struct Piece {
  std::string text;
  bool is_placeholder = false;
};

std::vector<Piece> pieces_of(const std::string& word) {
  static const RE2 next(R"((?s)\{(\{[\w-]+\})\}|\{([A-Za-z_][\w-]*)\}|(\$\{|.))", RE2::Latin1);
  std::vector<Piece> pieces;
  re2::StringPiece rest(word);
  for (std::string escaped, name, plain; RE2::Consume(&rest, next, &escaped, &name, &plain);)
    pieces.push_back({escaped + name + plain, !name.empty()});
  return pieces;
}

std::vector<std::string> values_of(Json argument) {
  std::vector<std::string> values;
  if (argument.is_missing() || argument.type() == Json::Type::null) return values;
  for (const Json item : argument.is_array() ? argument.elements() : std::vector{argument})
    values.push_back(item.string().value_or(std::string(item.raw())));
  return values;
}

Result<std::vector<std::string>> fill_word(const std::string& word, Json schema, Json arguments) {
  std::vector<std::string> filled(1);
  for (const auto& [text, is_placeholder] : pieces_of(word)) {
    std::vector<std::string> values{text};
    if (is_placeholder) {
      const Json given = arguments[text];
      values = values_of(given.is_missing() ? schema["properties"][text]["default"] : given);
    }
    if (filled.size() > 1 && values.size() > 1) return fail("two lists cannot fill one word");
    std::vector<std::string> longer;
    for (const std::string& value : values) {
      if (value.contains('\0')) return fail("\"{}\" holds a NUL character", text);
      for (const std::string& start : filled) longer.push_back(start + value);
    }
    filled = std::move(longer);
  }
  return filled;
}

}  // namespace

std::vector<std::string> placeholders_in(const std::string& word) {
  std::vector<std::string> names;
  for (Piece& piece : pieces_of(word)) {
    if (piece.is_placeholder) names.push_back(std::move(piece.text));
  }
  return names;
}

Result<std::vector<std::string>> fill_command(const std::vector<std::string>& words, Json schema,
                                              Json arguments) {
  std::vector<std::string> command;
  for (const std::string& word : words) {
    const auto filled = fill_word(word, schema, arguments);
    TOOLGATE_CHECK(filled);
    command.insert(command.end(), filled->begin(), filled->end());
  }
  return command;
}

}  // namespace toolgate
