#include "ruleset/shell/command_pattern.h"

#include <algorithm>

#include "ruleset/shell/syntax.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

struct PatternWord {
  std::string text;
  std::string glob;
  std::string_view source;
};

Result<PatternWord> take_pattern_word(std::string_view& rest) {
  PatternWord word;
  char quote = '\0';
  std::size_t at = 0;
  for (; at < rest.size() && (quote != '\0' || rest[at] != ' '); ++at) {
    const bool is_escaped = quote == '\0' && rest[at] == '\\' && at + 1 < rest.size();
    const char character = rest[is_escaped ? ++at : at];
    const bool is_bare = quote == '\0' && !is_escaped;
    if (is_bare && std::string_view("|;&<>()`\t\n").contains(character))
      return fail("it is the words of one command; quote the sign, or write a pattern for each");
    if (is_bare ? character == '\'' || character == '"' : character == quote) {
      quote = is_bare ? character : '\0';
      continue;
    }
    word.text += character;
    word.glob += is_bare && character == '*' ? "*" : escape_glob({&character, 1});
  }
  if (quote != '\0') return fail("a quote is never closed; close it");
  word.source = rest.substr(0, at);
  rest.remove_prefix(std::min(rest.find_first_not_of(' ', at), rest.size()));
  return word;
}

}  // namespace

Result<> parse_command_pattern(Pattern& pattern) {
  std::string_view rest = pattern.text;
  if (rest.contains('\0')) return fail("no command holds a NUL character; remove it");
  if (rest.starts_with(' ')) return fail("it starts with a space; remove it");
  if (const std::size_t name = variable_name_length(rest);
      name > 0 && rest.substr(name).starts_with('='))
    return fail("variables are not part of a command; list the name in exec.env");
  std::vector<Step>& steps = pattern.steps;
  while (!rest.empty()) {
    auto word = take_pattern_word(rest);
    TOOLGATE_CHECK(word);
    if (word->source == "$") {
      if (steps.empty() || !rest.empty()) return fail("$ stands last, after a command; move it");
      if (steps.back().kind != Step::Kind::any_depth) pattern.reach = PathReach::entry;
    } else if (word->source.find_first_not_of('*') == std::string_view::npos) {
      if (steps.empty() || steps.back().kind != Step::Kind::any_depth)
        steps.push_back({Step::Kind::any_depth});
    } else if (glob_literals(word->glob).size() > 1) {
      steps.push_back({Step::Kind::glob, std::move(word->glob)});
    } else {
      steps.push_back({Step::Kind::name, std::move(word->text)});
    }
  }
  if (steps.back().kind == Step::Kind::any_depth) steps.pop_back();
  return {};
}

}  // namespace toolgate::inline ruleset
