// Takes typed values out of a document, and collects a located problem for each that is wrong.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/decision.h"
#include "ruleset/syntax/document.h"
#include "ruleset/syntax/duration.h"

namespace toolgate::inline ruleset {

using Words = std::span<const std::string_view>;

// Text from a file, made safe and short for a message.
std::string in_quotes(std::string_view text);

// The fix for a word that is none of `known`: the nearest of them, or else all.
std::string suggest(std::string_view word, Words known);

// After a problem each function returns something empty, so that reading goes on and finds more.
class Reader {
 public:
  void report(Position at, std::string message);
  void wrong_type(const Value& value, std::string_view wanted, std::string_view example);
  void unknown_key(const Value& value, Words known);

  std::span<const Value> members(const Value& table);
  // In these two, a lone value stands for a list of one.
  std::vector<const Value*> tables(const Value& value);
  std::vector<const Value*> strings(const Value& value);

  std::vector<std::string> texts(const Value& value);
  std::optional<std::string> text(const Value& value);
  std::optional<bool> boolean(const Value& value);
  std::optional<Verdict> verdict(const Value& value);
  std::optional<std::uint64_t> size(const Value& value);
  std::optional<std::chrono::milliseconds> duration(const Value& value, Span span = Span::hours);

  // The member `key` of `table`, or null after reporting that it is missing.
  const Value* required(const Value& table, std::string_view key, std::string_view example);

  std::vector<Problem> take_problems() { return std::move(problems_); }

 private:
  std::vector<const Value*> list_of(const Value& value, Value::Type type, std::string_view wanted,
                                    std::string_view example);

  std::vector<Problem> problems_;
};

}  // namespace toolgate::inline ruleset
