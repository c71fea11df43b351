#include "ruleset/syntax/command_template.h"

#include <algorithm>

#include <re2/re2.h>

namespace toolgate::inline ruleset {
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
    pieces.push_back({escaped.append(name).append(plain), !name.empty()});
  return pieces;
}

struct Filling {
  std::string text;
  bool may_be_option = true;
};

// Whether the policy itself spells the value out.
bool is_listed_by(Json schema, const std::string& value) {
  const auto is_it = [&](Json listed) { return listed.string() == value; };
  return is_it(schema["const"]) || std::ranges::any_of(schema["enum"].elements(), is_it);
}

std::vector<Filling> fillings_of(Json given, Json schema) {
  const Json argument = given.is_missing() ? schema["default"] : given;
  std::vector<Filling> values;
  if (argument.is_missing() || argument.type() == Json::Type::null) return values;
  for (const Json item : argument.is_array() ? argument.elements() : std::vector{argument}) {
    const auto text = item.string();
    values.push_back({text.value_or(std::string(item.raw())),
                      given.is_missing() || !text ||
                          is_listed_by(argument.is_array() ? schema["items"] : schema, *text)});
  }
  return values;
}

Result<std::vector<std::string>> fill_word(const std::string& word, Json schema, Json arguments,
                                           bool options_ended) {
  std::vector<std::string> filled(1);
  for (const auto& [text, is_placeholder] : pieces_of(word)) {
    std::vector<Filling> values{{text}};
    if (is_placeholder) values = fillings_of(arguments[text], schema["properties"][text]);
    if (filled.size() > 1 && values.size() > 1) return fail("two lists cannot fill one word");
    std::vector<std::string> longer;
    for (const auto& [value, may_be_option] : values) {
      if (value.contains('\0')) return fail("\"{}\" holds a NUL character", text);
      for (const std::string& start : filled) {
        if (start.empty() && value.starts_with('-') && !may_be_option && !options_ended) {
          return fail(
              R"("{}" starts with "-", so the command might take it for an option. Write a path as )"
              R"("./-name"; for other values the policy must put "--" before it, or list them in "enum")",
              text);
        }
        longer.push_back(start + value);
      }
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
  bool options_ended = false;
  for (const std::string& word : words) {
    options_ended = options_ended || word == "--";
    const auto filled = fill_word(word, schema, arguments, options_ended);
    TOOLGATE_CHECK(filled);
    command.insert(command.end(), filled->begin(), filled->end());
  }
  return command;
}

}  // namespace toolgate::inline ruleset
