// Cuts text into the words that can name a target, each in one spelling.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::gate {

struct Word {
  enum class Shape : std::uint8_t {
    plain,
    listed,   // Plain, and all of a field's value or of an item in a list.
    ordinal,  // The day in a date, or the number of an item in a list.
    dotted,   // A host or a file's name, perhaps with a path; or an account's ending.
    link,     // Surely a host, perhaps with a path. It has no scheme, user or `www.`.
    mail,
    account,  // A long id or number, without the marks that group it.
  };

  std::string_view text;  // In lower case.
  Shape shape = Shape::plain;
  bool is_derived = false;  // Part of the word before it, or put together from several.
};

// The text may be JSON.
void for_each_word(std::string_view text, const std::function<void(const Word&)>& take);

// Its last digits, which stay the same with a country's or a bank's code before them.
std::string_view ending_of_account(std::string_view account);

// A link, then each that it is part of: shorter paths, its host, and the domains above that.
std::vector<std::string> wider_links(std::string_view link);

}  // namespace toolgate::gate
