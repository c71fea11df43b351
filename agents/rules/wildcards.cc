#include "agents/rules/wildcards.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>

#include "base/text.h"
#include "ruleset/shell/syntax.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_wildcard_bytes = 2048;
constexpr std::size_t max_variants = 64;
constexpr std::size_t max_command_variants = 16;
constexpr std::size_t max_word_literals = 5;
constexpr int max_regex_depth = 16;
constexpr std::size_t nowhere = std::string_view::npos;

struct WildWord {
  std::vector<std::string> literals{""};  // Around its stars, with quotes removed.

  bool has_star() const { return literals.size() > 1; }
  bool is_star() const {
    return literals.size() == 2 && literals[0].empty() && literals[1].empty();
  }

  std::string pattern() const {
    if (!has_star()) return command_word(literals.front());
    const auto piece = [](const std::string& text) {
      return text.empty() ? "" : command_word(text);
    };
    return join(mapped(literals, piece), "*");
  }
};

std::string_view signs_of_syntax(char quote) {
  if (quote == '\0') return "|;&<>()`$\\?[{#\t\r\n";
  return quote == '"' ? "`$\\*?" : "*?";
}

// Nothing if it has syntax beyond words and quotes.
std::optional<std::vector<WildWord>> split_wild_command(std::string_view text) {
  std::vector<WildWord> words;
  char quote = '\0';
  bool in_word = false;
  for (const char byte : text) {
    if (quote == '\0' && byte == ' ') {
      in_word = false;
      continue;
    }
    if (signs_of_syntax(quote).contains(byte)) return std::nullopt;
    if (!std::exchange(in_word, true)) words.emplace_back();
    std::vector<std::string>& literals = words.back().literals;
    if (byte == '*') {
      if (literals.size() == 1 || !literals.back().empty()) literals.emplace_back();
    } else if (quote == '\0' ? byte == '"' || byte == '\'' : byte == quote) {
      quote = quote == '\0' ? byte : '\0';
    } else {
      literals.back() += byte;
    }
  }
  return quote == '\0' ? std::optional(words) : std::nullopt;
}

std::string narrow_command(std::span<const WildWord> words) {
  std::vector<std::string> pattern;
  for (const WildWord& word : words) {
    // Between two spaces a star stands for at least one word.
    if (word.is_star() && &word != &words.back()) pattern.emplace_back("''*");
    pattern.push_back(word.pattern());
  }
  const WildWord& last = words.back();
  if (last.is_star() && words.size() > 1) pattern.pop_back();
  if (!last.has_star() || !last.literals.back().empty()) pattern.emplace_back("$");
  return join(pattern, " ");
}

std::vector<std::string> ended_commands(std::vector<std::string> patterns,
                                        std::span<const WildWord> words) {
  const bool is_closed = std::ranges::none_of(words, [](const WildWord& word) {
    return word.has_star() || word.literals.front().starts_with('-');
  });
  for (std::string& pattern : patterns) {
    pattern.erase(0, 1);
    if (pattern.ends_with(" *")) pattern.resize(pattern.size() - 2);
    if (is_closed) pattern += " $";
  }
  return patterns;
}

// A deny finds options and plain words apart, so a word that starts with a star needs both forms.
std::vector<std::string> forms_of_word(const WildWord& word) {
  std::vector<std::string> forms{word.pattern()};
  if (!word.has_star() || !word.literals.front().empty()) return forms;
  forms.push_back("-" + forms.front());
  if (word.literals[1].starts_with('-')) forms.push_back(forms.front().substr(1));
  return forms;
}

// A star may cross spaces, so these are the runs of words that one word of a wildcard stands for.
std::vector<std::string> runs_of_word(const WildWord& word) {
  if (!word.has_star() || word.is_star()) return {" " + word.pattern()};
  const std::vector<std::string>& literals = word.literals;
  const std::string before = literals.front().empty() ? " *" : "";
  std::vector<std::string> runs;
  for (const std::string& form : forms_of_word(word))
    runs.push_back(format("{} {}{}", before, form, literals.back().empty() ? " *" : ""));
  for (auto star = literals.begin() + 1; star != literals.end(); ++star) {
    if (star->empty() || std::prev(star)->empty()) continue;
    WildWord head{{literals.begin(), star}};
    head.literals.emplace_back();
    WildWord rest;
    rest.literals.insert(rest.literals.end(), star, literals.end());
    for (const std::string& tail : runs_of_word(rest)) {
      for (const std::string& form : forms_of_word(head))
        runs.push_back(format("{} {}{}", before, form, tail));
    }
  }
  return runs;
}

// A deny takes a program's base name and passes over `--`. One with no program would ask about
// every computed word. In each case its patterns would hit commands that the wildcard never meant.
bool suits_deny(const WildWord& word, bool is_program) {
  const auto is_dashes = [&](std::string_view literal) {
    return literal == "--" || (literal == "-" && word.has_star());
  };
  const auto has_slash = [](std::string_view literal) { return literal.contains('/'); };
  if (word.literals.size() > max_word_literals || std::ranges::any_of(word.literals, is_dashes))
    return false;
  return !is_program || !word.has_star() ||
         (!word.literals.front().empty() && std::ranges::none_of(word.literals, has_slash));
}

// Empty if no few patterns say it.
std::vector<std::string> wide_commands(std::span<const WildWord> words) {
  std::vector<std::string> patterns{""};
  for (const WildWord& word : words) {
    if (!suits_deny(word, &word == &words.front())) return {};
    std::vector<std::string> longer;
    for (const std::string& run : runs_of_word(word)) {
      for (const std::string& pattern : patterns) {
        const bool repeats = pattern.ends_with(" *") && (run == " *" || run.starts_with(" * "));
        longer.push_back(pattern + run.substr(repeats ? 2 : 0));
      }
    }
    if (longer.size() > max_command_variants) return {};
    patterns = std::move(longer);
  }
  patterns = ended_commands(std::move(patterns), words);
  const auto is_valid = [](const std::string& pattern) {
    return parse_pattern(EffectKind::exec, pattern).has_value();
  };
  return std::ranges::all_of(patterns, is_valid) ? patterns : std::vector<std::string>();
}

bool is_assignment(const WildWord& word) {
  const std::string_view lead = word.literals.front();
  const std::size_t name = variable_name_length(lead);
  return name > 0 && lead.substr(name).starts_with('=');
}

std::string path_pattern_from(const std::string& start, const std::vector<std::string>& names) {
  std::string path = join(names, "/");
  if (!start.empty()) return start + path;
  if (names.size() == 2 && names[0] == "**" && names[1] != "**") return names[1];
  return names.size() == 1 ? "./" + path : path;
}

class RegexReader {
 public:
  explicit RegexReader(std::string_view regex) : rest_(regex) {}

  std::vector<RegexChoice> read_choices(int depth) {
    std::vector<RegexChoice> all;
    do {
      std::vector<RegexChoice> run(1);
      while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')')
        run = product(run, quantified(read_atom(depth)));
      all.insert(all.end(), run.begin(), run.end());
    } while (take("|"));
    return all.size() > max_variants ? anything() : all;
  }

  bool is_done() const { return rest_.empty() && !is_lost_; }
  static std::vector<RegexChoice> anything() { return {{"*", false}}; }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  char take_byte() {
    if (rest_.empty()) return '\0';
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  static std::vector<RegexChoice> product(const std::vector<RegexChoice>& heads,
                                          std::vector<RegexChoice> tails) {
    if (heads.size() * tails.size() > max_variants) tails = anything();
    std::vector<RegexChoice> joined;
    for (const RegexChoice& head : heads) {
      for (const RegexChoice& tail : tails)
        joined.push_back({head.wildcard + tail.wildcard, head.is_exact && tail.is_exact});
    }
    return joined;
  }

  static std::vector<RegexChoice> literal(char byte) {
    return byte == '*' || byte == '?' ? anything() : std::vector<RegexChoice>{{{byte}}};
  }

  std::vector<RegexChoice> read_escape() {
    const char byte = take_byte();
    if (byte == 's') return literal(' ');
    if (byte == 'b' || byte == 'B') return {{"", false}};
    if (std::isalnum(static_cast<unsigned char>(byte)) == 0) return literal(byte);
    if (std::string_view("dDwWS").contains(byte)) return anything();
    // The digits of `\x20` and the like are no text.
    while (!rest_.empty() && std::isalnum(static_cast<unsigned char>(rest_.front())) != 0)
      take_byte();
    return anything();
  }

  std::vector<RegexChoice> read_atom(int depth) {
    if (take(".*?") || take(".*")) return {{"*"}};
    if (take("\\s+")) return literal(' ');  // Between words, any space is as good as one.
    const char byte = take_byte();
    if (byte == '\\') return read_escape();
    if (byte == '^' || byte == '$') return {{"", false}};
    if (byte == '[') {
      while (!rest_.empty() && !take("]")) {
        if (take_byte() == '\\') take_byte();
      }
      return anything();
    }
    if (byte != '(') return byte == '.' ? anything() : literal(byte);
    const bool only_looks = !take("?:") && take("?");
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("imsU"));
    if (depth > max_regex_depth || (only_looks && flags.contains('i'))) {
      is_lost_ = true;
      rest_ = "";
    }
    const std::vector<RegexChoice> inner = read_choices(depth + 1);
    return take(")") && !only_looks ? inner : anything();
  }

  std::vector<RegexChoice> quantified(std::vector<RegexChoice> atom) {
    if (take("?")) {
      atom.emplace_back();
    } else if (take("{")) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789,"), rest_.size()));
      take("}");
      atom = anything();
    } else if (take("*") || take("+")) {
      atom = anything();
    } else {
      return atom;
    }
    take("?");
    return atom;
  }

  std::string_view rest_;
  bool is_lost_ = false;
};

}  // namespace

std::string command_word(std::string_view word) {
  const bool is_plain = !word.empty() && word != "$" && !word.starts_with('!') &&
                        word.find_first_of(" \t\n|;&<>()`*\\'\"") == nowhere;
  return is_plain ? std::string(word) : format("'{}'", replace_all(word, "'", R"('\'')"));
}

std::string glob_of_wildcard(std::string_view wildcard) {
  std::string glob;
  for (const char byte : wildcard) {
    if (std::string_view("[\\{!").contains(byte)) glob += '\\';
    if (byte != '*' || !glob.ends_with('*')) glob += byte;
  }
  return glob;
}

bool wildcard_matches(std::string_view wildcard, std::string_view text) {
  return glob_matches(glob_of_wildcard(wildcard), text);
}

Bounds commands_like(std::string_view wildcard, LastStar last) {
  if (wildcard.size() > max_wildcard_bytes) return Bounds::unknown(EffectKind::exec);
  const auto split = split_wild_command(wildcard);
  if (!split) return {.texts = {std::string(wildcard)}};
  const std::vector<WildWord>& words = *split;
  if (words.empty()) return Bounds::unknown(EffectKind::exec);
  if (words.size() == 1 && words.front().is_star()) return Bounds::total(EffectKind::exec);
  if (is_assignment(words.front())) return {.texts = {std::string(wildcard)}};

  Bounds bounds{.narrow = {narrow_command(words)}, .wide = wide_commands(words)};
  if (bounds.wide.empty()) bounds.texts = {std::string(wildcard)};
  const std::span<const WildWord> fixed(words.begin(),
                                        words.end() - (words.back().is_star() ? 1 : 0));
  bounds.is_exact =
      bounds.wide == bounds.narrow || std::ranges::none_of(fixed, &WildWord::has_star);
  if (words.back().is_star() && (last == LastStar::needs_word || wildcard.ends_with("**")))
    bounds.narrow.front() += " ''*";
  return bounds;
}

Bounds paths_like(std::string_view wildcard) {
  if (wildcard.size() > max_wildcard_bytes || wildcard.empty())
    return Bounds::unknown(EffectKind::read);
  if (wildcard.find_first_not_of('*') == nowhere) return Bounds::total(EffectKind::read);
  const std::string start = wildcard.starts_with('/')                       ? "/"
                            : wildcard == "~" || wildcard.starts_with("~/") ? "~/"
                                                                            : "";
  const std::string glob =
      glob_of_wildcard(wildcard.substr(std::min(start.size(), wildcard.size())));
  const std::vector<std::string_view> names = split(glob, '/');
  std::vector<std::string> narrow;
  std::vector<std::string> wide;
  bool is_exact = true;
  bool is_cut = false;
  for (const std::string_view& name : names) {
    const bool is_last = &name == &names.back();
    const bool floats = name.starts_with('*');
    const std::size_t open = name.find_first_of("*?", floats ? 1 : 0);
    std::vector<std::string> steps{std::string(name)};
    if (name == "*") {
      steps = is_last ? std::vector<std::string>{"**"} : std::vector<std::string>{"*", "**"};
    } else if (floats) {
      steps.insert(steps.begin(), "**");
    }
    narrow.insert(narrow.end(), steps.begin(), steps.end());
    if (is_cut) continue;
    // A wildcard inside a name may cross folders.
    is_cut = open != nowhere && !(is_last && name.substr(open) == "*");
    if (is_cut) steps.back() = std::string(name.substr(0, open)) + "*";
    if (name == "*" && !is_last) steps = {"**"};
    is_exact = is_exact && !is_cut;
    wide.insert(wide.end(), steps.begin(), steps.end());
  }
  Bounds bounds{{path_pattern_from(start, narrow)}, {path_pattern_from(start, wide)}, is_exact};
  // No path is spelled with these names, and here they would stand for their folder.
  if (std::ranges::any_of(names, [](auto name) { return name.empty() || name == "."; }))
    return {.wide = bounds.wide};
  return bounds;
}

Bounds mcp_tools_like(std::string_view wildcard) {
  if (wildcard.size() > 200) return {.wide = {"mcp"}};
  const std::string flat = replace_all(wildcard, "?", "*");
  if (flat == "*") return Bounds::exactly("mcp");
  Bounds bounds;
  const auto add = [&](std::string_view server, std::string_view tool) {
    if (server.empty() || tool.empty()) return;
    bounds.wide.push_back(
        format("mcp:{}{}", tool_segment(server), tool == "*" ? "" : ":" + tool_segment(tool)));
  };
  for (std::size_t at = 0; at < flat.size(); ++at) {
    if (flat[at] == '_') add(flat.substr(0, at), flat.substr(at + 1));
    if (flat[at] == '*') add(flat.substr(0, at + 1), flat.substr(at));
  }
  bounds.is_exact = flat == wildcard;
  // The likeliest reading has the shortest server name.
  if (bounds.is_exact && !bounds.wide.empty()) bounds.narrow = {bounds.wide.front()};
  return bounds;
}

std::vector<RegexChoice> choices_of_regex(std::string_view regex) {
  // These change how the text after them is read.
  const auto holds = [&](std::string_view sign) { return regex.contains(sign); };
  if (regex.size() > max_wildcard_bytes ||
      std::ranges::any_of(split(R"(\Q \p \P \x{ [: [] [^])", ' '), holds))
    return RegexReader::anything();
  RegexReader reader(regex);
  const std::vector<RegexChoice> choices = reader.read_choices(0);
  return reader.is_done() ? choices : RegexReader::anything();
}

}  // namespace toolgate::agents
