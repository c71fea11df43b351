#include "ruleset/engine/agent_text.h"

#include <algorithm>
#include <cctype>

#include <re2/re2.h>

#include "base/text.h"

namespace toolgate {
namespace {

constexpr std::string_view script_spaces[] = {
    " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u00A0", "\u1680", "\u2000",
    "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
    "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000", "\uFEFF"};

constexpr int max_wrappers = 8;  // Gemini CLI takes off five.

std::size_t leading_space(std::string_view text) {
  if (text.empty() || (text.front() > ' ' && text.front() <= '~')) return 0;
  const auto* space = std::ranges::find_if(
      script_spaces, [&](std::string_view one) { return text.starts_with(one); });
  return space == std::end(script_spaces) ? 0 : space->size();
}

// Empty at the end.
std::string_view take_word(std::string_view& text) {
  while (const std::size_t space = leading_space(text)) text.remove_prefix(space);
  std::size_t end = 0;
  while (end < text.size() && leading_space(text.substr(end)) == 0) ++end;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

bool is_word_byte(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_';
}

// What stands between the quotes, if the script is one quoted word.
std::optional<std::string> unquoted_script(std::string_view script) {
  const char quote = script.front();
  if (script.size() < 2 || script.back() != quote) return std::nullopt;
  const std::string_view inner = script.substr(1, script.size() - 2);
  std::string text;
  for (std::size_t at = 0; at < inner.size(); ++at) {
    if (inner[at] == quote) return std::nullopt;
    const bool escapes = quote == '"' && inner[at] == '\\' && at + 1 < inner.size() &&
                         std::string_view("\"\\$").contains(inner[at + 1]);
    text += inner[escapes ? ++at : at];
  }
  return text;
}

// Gemini CLI joins pieces in double quotes by rules of its own, and drops the braces of `${…}`.
bool has_unclear_quotes(std::string_view script) {
  static const RE2 first_word_is_whole(R"re((?s)"([^"\\]|\\.)*"([\s;&|].*)?)re");
  return script.starts_with('"') && script.ends_with('"') &&
         (script.contains("${") || !RE2::FullMatch(script, first_word_is_whole));
}

// Whether the line starts with `cmd /c` or PowerShell's `-Command`, which have quotes of their own.
// If so, that is taken off.
bool take_windows_wrapper(std::string_view& line) {
  static const RE2 program(R"((?is)["']?(.*[/\\])?(cmd|powershell|pwsh)(\.exe)?["']?)");
  std::string_view rest = line;
  std::string_view name = take_word(rest);
  if (name.starts_with('"') || name.starts_with('\'')) {
    name = line.substr(0, line.find(name.front(), 1));
    rest = line.substr(std::min(name.size() + 1, line.size()));
  }
  if (!RE2::FullMatch(name, program)) return false;
  for (std::string flag = "-"; flag.starts_with('-') || flag.starts_with('/');) {
    flag = ascii_lower(take_word(rest));
    if (flag != "/c" && flag != "-c" && flag != "-command") continue;
    line = without_spaces_around(rest);
    return true;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> words_between_spaces(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text))
    words.push_back(word);
  return words;
}

std::vector<std::optional<std::string>> lines_behind_wrappers(std::string_view line) {
  static const RE2 plainly_quoted(R"((ba)?sh -c ('[^']*'|"[^"$`\\]*"))");
  std::vector<std::optional<std::string>> lines;
  std::string current(line);
  for (int depth = 0; depth < max_wrappers; ++depth) {
    std::string_view rest = without_spaces_around(current);
    const std::string_view whole = rest;
    bool is_shells_reading = false;
    if (take_windows_wrapper(rest)) {
      lines.emplace_back();
    } else {
      const std::string_view program = take_word(rest);
      const std::string name = ascii_lower(program.substr(program.rfind('/') + 1));
      if ((name != "sh" && name != "bash" && name != "zsh") || ascii_lower(take_word(rest)) != "-c")
        break;
      rest = without_spaces_around(rest);
      is_shells_reading = RE2::FullMatch(whole, plainly_quoted);
    }
    if (rest.empty() || rest.starts_with('-') || rest.starts_with('+')) break;
    std::optional<std::string> script(rest);
    if (rest.starts_with('"') || rest.starts_with('\'')) script = unquoted_script(rest);
    if (has_unclear_quotes(rest)) lines.emplace_back();
    if (!script) break;
    const std::string trimmed(without_spaces_around(*script));
    if (!is_shells_reading || trimmed != *script) lines.emplace_back(trimmed);
    current = trimmed;
  }
  return lines;
}

// A path ends at a comma, a backtick, and a dot that ends the word or comes before another.
std::set<std::string> opencode_mentions(std::string_view prompt) {
  std::set<std::string> paths;
  for (const std::string_view word : words_between_spaces(prompt)) {
    const auto is_in_name = [&](std::size_t at) {
      return at < word.size() && !std::string_view("`,.").contains(word[at]);
    };
    for (std::size_t at = word.find('@'); at < word.size(); at = word.find('@', at)) {
      const bool is_joined = at > 0 && (is_word_byte(word[at - 1]) || word[at - 1] == '`');
      const std::size_t start = ++at;
      if (is_joined) continue;
      if (word.substr(at).starts_with('.')) ++at;
      while (is_in_name(at) || (word.substr(at).starts_with('.') && is_in_name(at + 1))) ++at;
      if (at > start) paths.emplace(word.substr(start, at - start));
    }
  }
  return paths;
}

// A path stands in quotes, or ends with its word's last letter or digit. `#L1-2` picks lines.
std::set<std::string> claude_mentions(std::string_view prompt) {
  static const RE2 mention(R"re((?:^|[^\w`])@(?:"([^"]+)"|([^\s\pZ]*\w)))re");
  std::set<std::string> paths;
  re2::StringPiece rest(prompt);
  for (std::string quoted, bare; RE2::FindAndConsume(&rest, mention, &quoted, &bare);) {
    const std::string& path = quoted.empty() ? bare : quoted;
    paths.insert({path, path.substr(0, path.find('#'))});
  }
  paths.erase("");
  return paths;
}

}  // namespace toolgate
