#include "agents/shell/quoting.h"

namespace toolgate::agents {

std::string quoted_for_any_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char sign : text) {
    if (sign == '\'' || sign == '\\') {
      quoted.append({'\'', '\\', sign, '\''});
    } else {
      quoted += sign;
    }
  }
  return quoted + '\'';
}

std::string first_word_unquoted(std::string_view line) {
  std::string word;
  char quote = 0;
  for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != ' '); ++at) {
    const char sign = line[at];
    const bool escapes = sign == '\\' && quote != '\'' && at + 1 < line.size() &&
                         (quote == 0 || std::string_view("\"\\$`").contains(line[at + 1]));
    if (escapes) {
      word += line[++at];
    } else if (sign == quote) {
      quote = 0;
    } else if (quote == 0 && (sign == '\'' || sign == '"')) {
      quote = sign;
    } else {
      word += sign;
    }
  }
  return word;
}

}  // namespace toolgate::agents
