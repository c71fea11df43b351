#include "gate/flow/targets.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "gate/flow/words.h"
#include "ruleset/shell/options.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t longest_whole_value = 200;
constexpr std::size_t query_words = 3;  // A link, a name and a value.

// An argument with such a word in its name says who or what, even by a plain word or a number.
constexpr std::string_view naming_words =
    "id number key user username login handle recipient to cc bcc channel room group team account "
    "payee owner org organization repo repository member participant attendee assignee reviewer "
    "contact email address phone host hostname password "
    "url uri link domain site server endpoint";

// These only describe the call, or what it is about.
constexpr std::string_view describing_keys = "description element labels";
constexpr std::string_view checksum_keys = "sha etag";

bool names_something(std::string_view key) {
  std::string spaced;
  for (const unsigned char letter : key) {
    const bool starts_word = std::isupper(letter) != 0 && !spaced.empty() &&
                             std::islower(static_cast<unsigned char>(spaced.back())) != 0;
    if (starts_word) spaced += ' ';
    spaced += std::isalpha(letter) != 0 ? static_cast<char>(letter) : ' ';
  }
  const std::string lowered = ascii_lower(spaced);
  return std::ranges::any_of(split(lowered, ' '), [](std::string_view word) {
    return !word.empty() &&
           (is_listed_in(naming_words, word) ||
            (word.ends_with('s') && is_listed_in(naming_words, word.substr(0, word.size() - 1))));
  });
}

bool has_letters(std::string_view word) {
  const auto is_letter = [](unsigned char byte) { return byte >= 0x80 || std::isalpha(byte) != 0; };
  return std::ranges::adjacent_find(word, [&](char a, char b) {
           return is_letter(static_cast<unsigned char>(a)) &&
                  is_letter(static_cast<unsigned char>(b));
         }) != word.end();
}

bool is_whole_number(std::string_view word) {
  return word.find_first_not_of("0123456789") == std::string_view::npos;
}

// No word of any language, and no file.
bool is_made_up(std::string_view word) {
  return word.size() >= 8 && has_letters(word) &&
         word.find_first_of("0123456789_") != std::string_view::npos &&
         word.find_first_of("/.") == std::string_view::npos;
}

class TargetFinder {
 public:
  std::vector<Target> run(Json arguments) {
    look_at(arguments, "");
    return std::move(targets_);
  }

 private:
  void look_at(Json value, const std::string& key) {
    for (const auto& [name, member] : value.members()) {
      look_at_text(name, "");
      look_at(member, name);
    }
    for (const Json element : value.elements()) look_at(element, key);
    if (value.type() == Json::Type::string || value.type() == Json::Type::number)
      look_at_text(value.string().value_or(std::string(value.raw())), key);
  }

  // With no `key`, it is one itself.
  void look_at_text(const std::string& text, const std::string& key) {
    using enum Word::Shape;
    const bool is_short = !key.empty() && text.size() <= longest_whole_value;
    if (is_listed_in(checksum_keys, key)) return;
    const std::size_t known = targets_.size();
    std::vector<std::string> words;
    Word::Shape first = plain;
    for_each_word(text, [&](const Word& word) {
      if (word.shape == link) targets_.push_back({.words = wider_links(word.text)});
      if (word.shape == mail) targets_.push_back({.words = {std::string(word.text)}});
      if (word.shape == account) {
        targets_.push_back(
            {.words = {std::string(word.text), std::string(ending_of_account(word.text))}});
      }
      if (word.is_derived || (!is_short && words.size() == query_words)) return;
      if (words.empty()) first = word.shape;
      words.emplace_back(word.text);
    });
    // A form or a hook is often named by its first parameter.
    if (first == link && words.size() >= query_words && text.contains('?') && !text.contains(' '))
      targets_.push_back({Target::Kind::phrase,
                          {words.begin(), words.begin() + query_words},
                          cut(text, longest_whole_value)});
    if (!is_short) return;
    if (words.size() == 1 && targets_.size() == known && first == dotted && names_something(key)) {
      targets_.push_back({.words = wider_links(words.front())});
    } else if (words.size() > 1 || targets_.size() == known) {
      add_whole_value(text, std::move(words), key);
    }
    for (Target& target : std::span(targets_).subspan(known)) target.shown = text;
  }

  void add_whole_value(const std::string& text, std::vector<std::string> words,
                       const std::string& key) {
    const bool is_named = names_something(key);
    if (words.size() > 1 && !(is_named && text.contains(','))) {
      if (std::ranges::any_of(words, has_letters) && !is_listed_in(describing_keys, key))
        targets_.push_back({Target::Kind::phrase, std::move(words)});
      return;
    }
    for (std::string& word : words) {
      if (is_named ? has_letters(word) || is_whole_number(word) || word.size() < 8
                   : is_made_up(word))
        targets_.push_back({.words = {std::move(word)}});
    }
  }

  std::vector<Target> targets_;
};

}  // namespace

std::vector<Target> targets_in(Json arguments) {
  return TargetFinder().run(arguments);
}

}  // namespace toolgate::gate
