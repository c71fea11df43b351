#include "ruleset/shell/options.h"

#include <algorithm>

#include "base/text.h"
#include "ruleset/reader.h"

namespace toolgate {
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

// `name` is `--long`, or one letter.
std::optional<OptionEntry> find_option(std::string_view table, std::string_view name) {
  while (!table.empty()) {
    const std::string_view entry = take_entry(table);
    const std::string_view names = entry.substr(0, entry.find_first_of("=?:"));
    if (names.starts_with("--") ? names != name : !names.substr(1).contains(name)) continue;
    const std::string_view rest = entry.substr(names.size());
    return OptionEntry{rest.empty() ? ':' : rest[0],
                       rest.size() < 2 ? OptionRole::none : static_cast<OptionRole>(rest[1])};
  }
  return std::nullopt;
}

class OptionReader {
 public:
  OptionReader(std::string_view table, ShellArguments words) : table_(table), words_(words) {}

  GivenOptions read(OptionsEnd end) {
    while (next_ < words_.size()) {
      const std::size_t first = next_;
      const ShellArgument& word = words_[next_++];
      if (word.is("--") && end != OptionsEnd::at_unknown) break;
      const bool is_option = word.lead().starts_with('-') && !word.is("-");
      const std::size_t known = given_.options.size();
      if (is_option && (word.lead().starts_with("--") ? read_long(word) : read_short(word))) {
        for (GivenOption& option : std::span(given_.options).subspan(known)) {
          option.first_word = first;
          option.end_word = next_;
        }
      } else if (end == OptionsEnd::at_unknown || (!is_option && end == OptionsEnd::at_operand)) {
        given_.options.resize(known);
        next_ = first;
        break;
      } else if (is_option) {
        doubt(word, "is not an option that the gate knows");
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

  bool read_long(const ShellArgument& word) {
    const std::size_t equals = word.lead().find('=');
    const bool has_value = equals != std::string_view::npos;
    const auto entry = find_option(table_, word.lead().substr(0, equals));
    if (!entry || (has_value ? entry->sign == ':' : word.is_computed())) return false;
    add(*entry, has_value ? std::optional(word.from(equals + 1)) : std::nullopt);
    return true;
  }

  bool read_short(const ShellArgument& word) {
    const std::string_view letters = word.lead();
    for (std::size_t at = 1; at < letters.size(); ++at) {
      const auto entry = find_option(table_, letters.substr(at, 1));
      if (!entry || at > max_grouped) return false;
      if (entry->sign != ':' && at + 1 < letters.size()) {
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

  std::string_view table_;
  ShellArguments words_;
  std::size_t next_ = 1;
  GivenOptions given_;
};

}  // namespace

const GivenOption* GivenOptions::find(OptionRole role) const {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), role, &GivenOption::role);
  return last == options.rend() ? nullptr : &*last;
}

GivenOptions read_options(std::string_view table, ShellArguments words, OptionsEnd end) {
  return OptionReader(table, words).read(end);
}

bool is_listed_in(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (take_entry(list) == word) return true;
  }
  return false;
}

}  // namespace toolgate
