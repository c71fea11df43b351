#include "ruleset/syntax/reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "ruleset/syntax/duration.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::array<std::string_view, 7> type_names{
    "a table", "a list", "a string", "a number", "a number", "a boolean", "a date"};

constexpr std::pair<std::string_view, std::uint64_t> size_units[] = {
    {"b", 1},           {"kb", 1'000},      {"mb", 1'000'000},  {"gb", 1'000'000'000},
    {"kib", 1U << 10U}, {"mib", 1U << 20U}, {"gib", 1U << 30U}, {"k", 1U << 10U},
    {"m", 1U << 20U},   {"g", 1U << 30U},
};

std::optional<std::uint64_t> parse_size(const std::string& text) {
  std::uint32_t count = 0;
  const auto [unit, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string word = ascii_lower(replace_all(unit, " ", ""));
  for (const auto& [name, bytes] : size_units) {
    if (problem == std::errc() && count > 0 && name == word) return count * bytes;
  }
  return std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::generate(row, [next = std::size_t{0}]() mutable { return next++; });
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == b[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  return format(R"("{}")", visible(cut(text, 120)));
}

std::string suggest(std::string_view word, Words known) {
  const std::string lower = ascii_lower(word.substr(0, 64));
  const auto distance = [&](std::string_view other) { return edit_distance(lower, other); };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= 2) return format("did you mean {}?", in_quotes(nearest));
  return format("use one of {}", visible(join(known, ", ")));
}

void Reader::report(Position at, std::string message) {
  problems_.push_back({at, std::move(message)});
}

void Reader::wrong_type(const Value& value, std::string_view wanted, std::string_view example) {
  report(value.at, format("{} takes {}, not {}; write it as in {} = {}", in_quotes(value.key),
                          wanted, type_names.at(std::to_underlying(value.type)),
                          visible(cut(value.key, 120)), example));
}

void Reader::unknown_key(const Value& value, Words known) {
  report(value.key_at,
         format("unknown key {}; {}", in_quotes(value.key), suggest(value.key, known)));
}

std::span<const Value> Reader::members(const Value& table) {
  if (table.type == Value::Type::table) return table.children;
  wrong_type(table, "a table", "{ key = ... }");
  return {};
}

std::vector<const Value*> Reader::list_of(const Value& value, Value::Type type,
                                          std::string_view wanted, std::string_view example) {
  std::vector<const Value*> elements;
  const bool is_list = value.type == Value::Type::list;
  for (const Value& element : is_list ? std::span(value.children) : std::span(&value, 1)) {
    if (element.type == type) {
      elements.push_back(&element);
    } else {
      wrong_type(element, wanted, example);
    }
  }
  return elements;
}

std::vector<const Value*> Reader::tables(const Value& value) {
  return list_of(value, Value::Type::table, "tables", "[{ key = ... }]");
}

std::vector<const Value*> Reader::strings(const Value& value) {
  return list_of(value, Value::Type::string, "strings", R"(["a", "b"])");
}

std::vector<std::string> Reader::texts(const Value& value) {
  std::vector<std::string> found;
  for (const Value* element : strings(value)) found.push_back(text(*element).value_or(""));
  return found;
}

std::optional<std::string> Reader::text(const Value& value) {
  if (value.type != Value::Type::string) {
    wrong_type(value, "a string", R"("text")");
  } else if (value.text.contains('\0')) {
    report(value.at, format("{} holds a NUL character; remove it", in_quotes(value.key)));
  } else {
    return value.text;
  }
  return std::nullopt;
}

std::optional<bool> Reader::boolean(const Value& value) {
  if (value.type == Value::Type::boolean) return value.boolean;
  wrong_type(value, "true or false", "false");
  return std::nullopt;
}

std::optional<Verdict> Reader::verdict(const Value& value) {
  if (value.type != Value::Type::string) {
    wrong_type(value, "a verdict", R"("ask")");
    return std::nullopt;
  }
  const std::array names{name_of(Verdict::allow), name_of(Verdict::ask), name_of(Verdict::deny)};
  const auto* found = std::ranges::find(names, ascii_lower(value.text));
  if (found != names.end()) return static_cast<Verdict>(found - names.begin());
  report(value.at,
         format("{} is not a verdict; {}", in_quotes(value.text), suggest(value.text, names)));
  return std::nullopt;
}

std::optional<std::chrono::milliseconds> Reader::duration(const Value& value, Span span) {
  if (value.type != Value::Type::string) {
    wrong_type(value, "a duration", R"("30s")");
    return std::nullopt;
  }
  const auto parsed = parse_duration(value.text, span);
  if (parsed) return *parsed;
  report(value.at, parsed.error().message);
  return std::nullopt;
}

std::optional<std::uint64_t> Reader::size(const Value& value) {
  if (value.type == Value::Type::integer && value.integer > 0)
    return static_cast<std::uint64_t>(value.integer);
  if (const auto bytes = parse_size(value.text)) return bytes;
  report(value.at, format(R"({} takes a size; write it as in "512MiB")", in_quotes(value.key)));
  return std::nullopt;
}

const Value* Reader::required(const Value& table, std::string_view key, std::string_view example) {
  const auto found = std::ranges::find(table.children, key, &Value::key);
  if (found != table.children.end()) return &*found;
  report(table.at,
         format("{} is missing here; add it as in {} = {}", in_quotes(key), key, example));
  return nullptr;
}

}  // namespace toolgate::inline ruleset
