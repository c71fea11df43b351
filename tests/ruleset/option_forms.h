// Makes command lines that spell a program's options in every way that some program reads.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate {

using WordList = std::vector<std::string>;

WordList options_in_help(std::string_view text);
// Two lists: all of them, and those that take a value.
std::vector<WordList> options_in_table(std::string_view table);

struct Vocabulary {
  std::vector<WordList> commands;  // Plain ones that work, to put more words into.
  std::size_t fixed_words = 1;     // Nothing is put before or between these.
  // In both, each list is picked as often as any other.
  std::vector<WordList> options;
  std::vector<WordList> values;
};

class OptionForms {
 public:
  OptionForms(const Vocabulary& vocabulary, unsigned seed)
      : vocabulary_(vocabulary), random_(seed) {}

  // One of the commands, with up to four forms put in that leave it acceptable.
  std::string line(const std::function<bool(const std::string&)>& is_acceptable);

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  template <typename Item>
  const Item& pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  std::string option();
  std::string any_value() { return pick(pick(vocabulary_.values)); }
  std::string spelling(std::size_t kind);
  WordList form(std::size_t kind, const std::string& name);

  const Vocabulary& vocabulary_;
  std::mt19937 random_;
};

}  // namespace toolgate
