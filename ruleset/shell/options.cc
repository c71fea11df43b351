#include "ruleset/shell/options.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

struct OptionEntry {
  char sign = ':';
  OptionRole role = OptionRole::none;
};

std::string_view take_entry(std::string_view& list) {
  const std::string_view entry = list.substr(0, list.find(' '));
  list.remove_prefix(std::min(list.size(), entry.size() + 1));
  return entry;
}

// The first whose names, with their dashes, pass the test.
template <typename Test>
std::optional<OptionEntry> find_option(std::string_view table, Test test) {
  while (!table.empty()) {
    const std::string_view entry = take_entry(table);
    const std::string_view names = entry.substr(0, entry.find_first_of("=?:"));
    if (!test(names)) continue;
    const std::string_view rest = entry.substr(names.size());
    return OptionEntry{rest.empty() ? ':' : rest[0],
                       rest.size() < 2 ? OptionRole::none : static_cast<OptionRole>(rest[1])};
  }
  return std::nullopt;
}

class OptionReader {
 public:
  OptionReader(std::string_view table, ShellArguments words, OptionSyntax syntax)
      : table_(table), words_(words), syntax_(syntax) {}

  GivenOptions read() {
    const bool is_leading = syntax_ == OptionSyntax::leading;
    while (next_ < words_.size()) {
      const std::size_t first = next_;
      const ShellArgument& word = words_[next_++];
      if (word.is("--") && !is_leading) break;
      const bool is_option = word.lead().starts_with('-') && !word.is("-");
      const std::size_t known = given_.options.size();
      if (is_option && read_option(word)) {
        for (GivenOption& option : std::span(given_.options).subspan(known)) {
          option.first_word = first;
          option.end_word = next_;
          if (option.role == OptionRole::unfollowed) doubt_option(word);
        }
      } else if (is_leading || (!is_option && syntax_ >= OptionSyntax::posix)) {
        given_.options.resize(known);
        next_ = first;
        break;
      } else if (is_option) {
        doubt_option(word);
        read_abbreviation(word);
      } else {
        if (word.computed_from == 0) doubt(word, "is computed, and might be an option");
        given_.operands.push_back(word);
      }
    }
    std::ranges::copy(words_.subspan(next_), std::back_inserter(given_.operands));
    return std::move(given_);
  }

 private:
  void doubt(const ShellArgument& word, std::string_view what) {
    if (given_.doubt.empty()) given_.doubt = format("{} {}", in_quotes(word.text), what);
  }

  void doubt_option(const ShellArgument& word) {
    if (word.is_computed() && (word.lead() == "-" || word.lead() == "--")) {
      doubt(word, "is computed, and might be any option");
    } else if (!std::exchange(given_.has_unknown, true)) {
      given_.doubt = format("{} is not an option that the gate follows", in_quotes(word.text));
    }
  }

  std::optional<OptionEntry> named(std::string_view name) const {
    return find_option(table_, [&](std::string_view names) { return names == name; });
  }

  bool read_option(const ShellArgument& word) {
    if (word.lead().starts_with("--")) return read_long(word);
    if (syntax_ == OptionSyntax::words) return read_whole(word);
    return is_count(word) || read_short(word);
  }

  bool is_count(const ShellArgument& word) const {
    const std::size_t end = word.text.find_first_not_of(digits, 1);
    if (word.is_computed() || end == 1) return false;
    const auto takes_rest = [&](std::string_view names) {
      return names.starts_with('#') &&
             word.text.find_first_not_of(names.substr(1), end) == std::string::npos;
    };
    return find_option(table_, takes_rest).has_value();
  }

  bool read_long(const ShellArgument& word) {
    const std::size_t equals = word.lead().find('=');
    const bool has_value = equals != std::string_view::npos;
    const auto entry = named(word.lead().substr(0, equals));
    if (!entry) {
      return syntax_ == OptionSyntax::git && !word.is_computed() &&
             word.text.starts_with("--no-") && named("--" + word.text.substr(5));
    }
    if (has_value ? entry->sign == ':' : word.is_computed()) return false;
    add(*entry, has_value ? std::optional(word.from(equals + 1)) : std::nullopt);
    return true;
  }

  // It stays in doubt, but the file that it may name can be denied.
  void read_abbreviation(const ShellArgument& word) {
    const std::size_t equals = word.lead().find('=');
    const std::string_view start = word.lead().substr(0, equals);
    if (!start.starts_with("--") || equals == std::string_view::npos) return;
    const auto entry =
        find_option(table_, [&](std::string_view names) { return names.starts_with(start); });
    if (entry && (entry->role == OptionRole::reads || entry->role == OptionRole::writes))
      add(*entry, word.from(equals + 1));
  }

  bool read_whole(const ShellArgument& word) {
    const std::size_t number = std::min(word.text.find_first_of(digits), word.text.size());
    const auto entry = named(word.text.substr(0, number));
    if (!entry || word.is_computed()) return false;
    const bool has_value = number < word.text.size();
    if (has_value && entry->sign == ':') return false;
    add(*entry, has_value ? std::optional(word.from(number)) : std::nullopt);
    return true;
  }

  bool read_short(const ShellArgument& word) {
    const std::string_view letters = word.lead();
    for (std::size_t at = 1; at < letters.size(); ++at) {
      const auto entry = find_option(table_, [&](std::string_view names) {
        return names.starts_with('-') && !names.starts_with("--") &&
               names.substr(1).contains(letters[at]);
      });
      if (!entry || at > max_grouped) return false;
      if (entry->sign != ':' && at + 1 < letters.size()) {
        // Programs differ on whether the `=` of `-f=name` is part of the name.
        if (syntax_ == OptionSyntax::apart ||
            (letters[at + 1] == '=' && entry->role != OptionRole::none))
          return false;
        add(*entry, word.from(at + 1));
        return true;
      }
      if (word.is_computed() && at + 1 == letters.size()) return false;
      add(*entry, std::nullopt);
    }
    return !word.is_computed();
  }

  void add(OptionEntry entry, std::optional<ShellArgument> value) {
    if (!value && entry.sign == '=') value = take_value();
    if (entry.role == OptionRole::pair) take_value();
    given_.options.push_back({entry.role, std::move(value)});
  }

  ShellArgument take_value() {
    if (next_ == words_.size()) return {};
    const ShellArgument& value = words_[next_++];
    if (value.is_many) doubt(value, "is computed, and might be several words");
    return value;
  }

  static constexpr std::size_t max_grouped = 32;
  static constexpr std::string_view digits = "0123456789";

  std::string_view table_;
  ShellArguments words_;
  OptionSyntax syntax_;
  std::size_t next_ = 1;
  GivenOptions given_;
};

}  // namespace

const GivenOption* GivenOptions::find(OptionRole role) const {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), role, &GivenOption::role);
  return last == options.rend() ? nullptr : &*last;
}

GivenOptions read_options(std::string_view table, ShellArguments words, OptionSyntax syntax) {
  return OptionReader(table, words, syntax).read();
}

bool is_listed_in(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (take_entry(list) == word) return true;
  }
  return false;
}

}  // namespace toolgate::inline ruleset
