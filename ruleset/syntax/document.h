// TOML text as a tree of values that know where they were written.
#pragma once

#include <compare>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline ruleset {

struct Position {
  std::uint32_t line = 1;
  std::uint32_t column = 1;

  auto operator<=>(const Position&) const = default;
};

struct Problem {
  Position at;
  std::string message;  // "what is wrong; the likely fix"
};

struct Value {
  enum class Type : std::uint8_t { table, list, string, integer, real, boolean, date };

  Type type = Type::date;
  Position at;
  std::string key;  // An element of a list has the list's.
  Position key_at;

  std::vector<Value> children;  // Those of a table are in order of key.
  std::string text;
  std::int64_t integer = 0;
  double real = 0;
  bool boolean = false;
};

std::expected<Value, Problem> parse_document(std::string_view text);

}  // namespace toolgate::inline ruleset
