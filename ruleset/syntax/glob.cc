#include "ruleset/syntax/glob.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

// A byte that is not UTF-8 counts as one character.
std::string_view take_character(std::string_view& text) {
  const bool ascii = static_cast<unsigned char>(text.front()) < 0x80;
  const std::string_view character =
      text.substr(0, ascii ? 1 : std::max<std::size_t>(utf8_length(text), 1));
  text.remove_prefix(character.size());
  return character;
}

std::string_view take_literal(std::string_view& glob) {
  if (glob.size() > 1 && glob.front() == '\\') glob.remove_prefix(1);
  return take_character(glob);
}

// Whether the class that starts `glob` holds `character`; empty if the class is never closed.
// UTF-8 sorts by code point, so ranges compare bytes.
std::optional<bool> take_class(std::string_view& glob, std::string_view character) {
  glob.remove_prefix(1);
  const bool negated = glob.starts_with('!') || glob.starts_with('^');
  if (negated) glob.remove_prefix(1);
  bool found = false;
  while (!glob.empty()) {
    const std::string_view low = take_literal(glob);
    std::string_view high = low;
    if (glob.size() > 1 && glob[0] == '-' && glob[1] != ']') {
      glob.remove_prefix(1);
      high = take_literal(glob);
    }
    found = found || (low <= character && character <= high);
    if (glob.starts_with(']')) {
      glob.remove_prefix(1);
      return found != negated;
    }
  }
  return std::nullopt;
}

bool take_match(std::string_view& glob, std::string_view character) {
  if (glob.front() == '[') return take_class(glob, character).value_or(false);
  if (glob.front() != '?') return take_literal(glob) == character;
  glob.remove_prefix(1);
  return true;
}

}  // namespace

Result<> check_glob(std::string_view glob) {
  while (!glob.empty()) {
    if (glob == "\\") return fail(R"(it ends in a backslash; write \\ for the character itself)");
    if (glob.front() != '[') {
      take_literal(glob);
      continue;
    }
    const std::string_view from = glob;
    if (!take_class(glob, "").has_value()) {
      return fail(R"(a "[" is never closed; write \[ for the character itself)");
    }
    if (from.substr(1, from.size() - glob.size() - 1).contains("[:")) {
      return fail("named classes are not supported; write a range such as [a-z]");
    }
  }
  return {};
}

bool glob_matches(std::string_view glob, std::string_view text) {
  // Only the latest star is ever retried: it can take up whatever an earlier one could.
  bool starred = false;
  std::string_view glob_after_star;
  std::string_view text_after_star;
  while (!text.empty()) {
    if (glob.starts_with('*')) {
      glob.remove_prefix(1);
      if (glob.empty()) return true;
      starred = true;
      glob_after_star = glob;
      text_after_star = text;
    } else if (glob.empty() || !take_match(glob, take_character(text))) {
      if (!starred) return false;
      take_character(text_after_star);
      glob = glob_after_star;
      text = text_after_star;
    }
  }
  return glob.find_first_not_of('*') == std::string_view::npos;
}

std::vector<std::string> glob_literals(std::string_view glob) {
  std::vector<std::string> literals(1);
  while (!glob.empty()) {
    if (glob.front() == '[') {
      take_class(glob, "");
      literals.emplace_back();
    } else if (glob.front() == '*' || glob.front() == '?') {
      glob.remove_prefix(1);
      literals.emplace_back();
    } else {
      literals.back() += take_literal(glob);
    }
  }
  return literals;
}

std::string escape_glob(std::string_view text) {
  std::string glob;
  for (const char character : text) {
    if (std::string_view("*?[\\").contains(character)) glob += '\\';
    glob += character;
  }
  return glob;
}

}  // namespace toolgate::inline ruleset
