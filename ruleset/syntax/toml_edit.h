// Changes one value in valid TOML, and keeps every other byte. The caller checks that the result
// reads as it should, since not every layout can take every edit.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ruleset/syntax/toml_text.h"

namespace toolgate::inline ruleset {

struct SettingsEdit {
  enum class Kind : std::uint8_t {
    set,     // To the one value. Missing tables are made. In braces a new key goes at `index`.
    remove,  // The key, which must be there. An undo puts it back first if `index` is 0.
    insert,  // The values into the list at `index`, or at its end. A missing list is made.
    erase,   // The list's element at `index`.
  };
  static constexpr std::size_t at_end = static_cast<std::size_t>(-1);

  Kind kind = Kind::set;
  KeyPath key;
  std::vector<std::string> values;  // As JSON, for TOML too.
  std::size_t index = at_end;
};

// To take back what it added gives the old text.
std::string edited_toml(std::string_view text, const SettingsEdit& edit);

// Gives the key a value that is spelled already. In an inline table a new one comes first.
std::string with_toml_value(std::string_view text, const KeyPath& key, std::string_view value);

// The comments that are about one element of a list and no other, each from its `#`.
struct Remarks {
  std::vector<std::string> above;
  std::string beside;  // With the blanks before it.

  bool empty() const { return above.empty() && beside.empty(); }
};

struct RemarkedString {
  std::string text;
  Remarks remarks;
};

enum class Indent : std::uint8_t { as_neighbours, two_spaces };

// These two are for lists of strings, for which a lone string may stand. A missing list is made.
// An element gets a line of its own if it would otherwise share a comment with another.
std::string with_toml_strings(std::string text, const KeyPath& key,
                              std::span<const RemarkedString> added, Indent indent);

// Takes the element's comments into `carried`. If that is null or in use they stay, after `label`,
// so that they cannot pass for another's.
std::string without_toml_string(std::string text, const KeyPath& key, std::size_t index,
                                Remarks* carried, std::string_view label);

}  // namespace toolgate::inline ruleset
