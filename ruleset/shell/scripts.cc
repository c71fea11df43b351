#include "ruleset/shell/scripts.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

class SedScript {
 public:
  explicit SedScript(std::string_view text) : rest_(text) {}

  bool only_prints() {
    for (skip(" \t\n;"); !rest_.empty(); skip(" \t\n;")) {
      if (!skip_address() || (take(',') && !skip_address())) return false;
      skip(" \t!");
      if (!skip_command()) return false;
    }
    return true;
  }

 private:
  char next() {
    const char character = rest_.empty() ? '\0' : rest_.front();
    drop(1);
    return character;
  }
  void drop(std::size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }
  bool take(char character) { return rest_.starts_with(character) && next() != '\0'; }
  void skip(std::string_view characters) { drop(rest_.find_first_not_of(characters)); }

  bool skip_address() {
    skip(" \t0123456789$~+");
    if (!take('/')) return true;
    if (!skip_delimited('/', true)) return false;
    skip(" \tIM");
    return true;
  }

  bool skip_command() {
    const char command = next();
    if (command == '{') return true;
    if (command == 'a' || command == 'i' || command == 'c') {
      for (char character = next(); character != '\n' && character != '\0'; character = next()) {
        if (character == '\\' && next() == '\\') return false;  // Versions differ on its end.
      }
      return true;
    }
    if (command == 's' || command == 'y') {
      const char delimiter = next();
      if (!std::string_view("/|#,:@!%~_;").contains(delimiter) ||
          !skip_delimited(delimiter, command == 's') || !skip_delimited(delimiter, false))
        return false;
      skip("gpiImM0123456789");
    } else if (std::string_view(":btT").contains(command)) {
      skip(" ");
      skip("abcdefghijklmnopqrstuvwxyz_0123456789");
    } else if (std::string_view("pPdDnNgGhHxzlqQ=}").contains(command)) {
      skip("0123456789");
    } else {
      return false;
    }
    skip(" \t");
    return rest_.empty() || rest_.find_first_of(";\n}") == 0;
  }

  bool skip_delimited(char delimiter, bool is_regex) {
    for (char character = next(); character != delimiter; character = next()) {
      if (character == '\0' || character == '\n') return false;
      if (character == '\\') next();
      if (character == '[' && is_regex && !skip_class()) return false;
    }
    return true;
  }

  // A delimiter in a class does not end the regex.
  bool skip_class() {
    take('^');
    take(']');
    for (char character = next(); character != ']'; character = next()) {
      if (character == '\0' || character == '\n') return false;
      if (character != '[') continue;
      if (take('.') || take('=')) return false;
      if (!take(':')) continue;
      skip("abcdefghijklmnopqrstuvwxyz");
      if (!take(':') || !take(']')) return false;
    }
    return true;
  }

  std::string_view rest_;
};

// Goes by words alone, and so also refuses a script that has one of them in a string.
bool awk_only_prints(std::string_view script) {
  const std::string text = replace_all(script, "||", "");
  for (const std::string_view sign : {"system", "getline", "ARGV", "SYMTAB", "@", "|", "\\\n"}) {
    if (text.contains(sign)) return false;
  }
  return text.find('>', text.find("print")) == std::string::npos;
}

}  // namespace

bool script_only_prints(std::string_view program, std::string_view script) {
  if (program == "sed") return SedScript(script).only_prints();
  if (program != "jq") return awk_only_prints(script);
  if (script.contains("modulemeta")) return false;
  return !script.contains('"') || !(script.contains("import") || script.contains("include"));
}

}  // namespace toolgate::inline ruleset
