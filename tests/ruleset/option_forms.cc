#include "tests/ruleset/option_forms.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"

namespace toolgate {

WordList options_in_help(std::string_view text) {
  std::set<std::string> found;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] != '-' || !std::string_view(" \t\n[(|,").contains(text[at - 1])) continue;
    const std::string_view name = text.substr(at, text.find_first_of(" \t\n[]()|,=<'`", at) - at);
    if (name.find_first_not_of('-') != std::string_view::npos) found.emplace(name);
  }
  return {found.begin(), found.end()};
}

std::vector<WordList> options_in_table(std::string_view table) {
  WordList all;
  WordList with_value;
  for (const std::string_view entry : split(table, ' ')) {
    const std::string_view names = entry.substr(0, entry.find_first_of("=?:"));
    if (!names.starts_with('-')) continue;
    WordList spellings{std::string(names)};
    for (const char letter : names.substr(names.starts_with("--") ? names.size() : 1))
      spellings.push_back({'-', letter});
    all.insert(all.end(), spellings.begin(), spellings.end());
    if (entry.find_first_of("=?") != std::string_view::npos)
      with_value.insert(with_value.end(), spellings.begin(), spellings.end());
  }
  return {all, with_value};
}

std::string OptionForms::option() {
  const WordList& options = pick(vocabulary_.options);
  return options.empty() ? "-x" : pick(options);
}

std::string OptionForms::spelling(std::size_t kind) {
  std::string name = option();
  const std::string bare = name.substr(name.find_first_not_of('-'));
  const std::string letter = option().substr(1, 1);
  switch (kind) {
    case 0:
    case 1:
      return format("-{}{}", letter, bare);
    case 2:
      return name + letter;
    case 3:
      return name.substr(0, 2 + below(name.size() - 1));
    case 4:
      return name.starts_with("--") ? name.substr(1) : "-" + name;
    case 5:
      return "--no-" + bare;
    case 6:
      return pick<std::string>({"-1", "-1", "-20", "+1", "--1"}) + (below(3) > 0 ? letter : "");
    default:
      return name;
  }
}

WordList OptionForms::form(std::size_t kind, const std::string& name) {
  const std::string value = any_value();
  switch (kind) {
    case 0:
      return {"--"};
    case 1:
    case 2:
      return {value};
    case 3:
    case 4:
    case 5:
      return {name + (name.starts_with("--") ? "=" : "") + value};
    case 6:
      return {name + (name.starts_with("--") ? "" : "=") + value};
    case 7:
      return {name, value, any_value()};
    case 8:
      // What one reader takes for a value, or for an operand, another may take for an option.
      return {below(2) == 0 ? name : "--", option() + (below(2) == 0 ? "=" : "") + value};
    case 9:
    case 10:
    case 11:
    case 12:
      return {name, value};
    default:
      return {name};
  }
}

std::string OptionForms::line(const std::function<bool(const std::string&)>& is_acceptable) {
  WordList words = pick(vocabulary_.commands);
  for (std::size_t wanted = 1 + below(4); wanted > 0; --wanted) {
    // The kinds stay the same for all tries, or those that always pass would crowd out the rest.
    const std::size_t spelling_kind = below(14);
    const std::size_t form_kind = below(16);
    const std::size_t fixed = vocabulary_.fixed_words;
    const std::size_t at = fixed + (below(2) == 0 ? 0 : below(words.size() - fixed + 1));
    for (int tries = 0; tries < 10; ++tries) {
      const WordList more = form(form_kind, spelling(spelling_kind));
      WordList longer = words;
      longer.insert(longer.begin() + static_cast<std::ptrdiff_t>(at), more.begin(), more.end());
      if (!is_acceptable(shell_words(longer))) continue;
      words = std::move(longer);
      break;
    }
  }
  return shell_words(words);
}

}  // namespace toolgate
