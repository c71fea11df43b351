#include "ruleset/sandbox_reader.h"

#include <charconv>

#include "base/format.h"
#include "base/text.h"

namespace toolgate {
namespace {

constexpr std::string_view sandbox_keys[] = {"env", "allow_degraded", "limits"};

constexpr std::pair<std::string_view, std::uint64_t> size_units[] = {
    {"b", 1},           {"kb", 1'000},      {"mb", 1'000'000},  {"gb", 1'000'000'000},
    {"kib", 1U << 10U}, {"mib", 1U << 20U}, {"gib", 1U << 30U}, {"k", 1U << 10U},
    {"m", 1U << 20U},   {"g", 1U << 30U},
};

template <typename Enum, std::size_t Count>
std::optional<Enum> read_word(Reader& reader, const Value& value, const Names<Enum, Count>& names,
                              std::string_view what) {
  const auto word = reader.text(value);
  if (!word) return std::nullopt;
  const auto found = names.find(ascii_lower(*word));
  if (!found) {
    reader.report(value.at,
                  format("unknown {} {}; {}", what, in_quotes(*word), suggest(*word, names.words)));
  }
  return found;
}

std::optional<std::uint64_t> parse_size(const std::string& text) {
  std::uint32_t count = 0;
  const auto [unit, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string word = ascii_lower(replace_all(unit, " ", ""));
  for (const auto& [name, bytes] : size_units) {
    if (problem == std::errc() && count > 0 && name == word) return count * bytes;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> read_limit(Reader& reader, const Value& value, Limit limit) {
  if (value.type == Value::Type::integer && value.integer > 0) {
    return static_cast<std::uint64_t>(value.integer);
  }
  if (limit == Limit::cpu_time) {
    const auto time = reader.duration(value);
    if (!time) return std::nullopt;
    return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(*time).count());
  }
  const bool is_size = limit == Limit::memory || limit == Limit::file_size;
  if (const auto size = is_size ? parse_size(value.text) : std::nullopt) return size;
  reader.report(value.at, format("{} takes {}", in_quotes(value.key),
                                 is_size ? R"(a size; write it as in "512MiB")"
                                         : "a whole number above 0; write it as in 256"));
  return std::nullopt;
}

void read_limits(Reader& reader, const Value& table, Limits& limits) {
  for (const Value& member : reader.members(table)) {
    const auto limit = limit_names.find(member.key);
    if (!limit) {
      reader.unknown_key(member, limit_names.words);
    } else if (const auto value = read_limit(reader, member, *limit)) {
      limits[*limit] = *value;
    }
  }
}

}  // namespace

void read_level(Reader& reader, const Value& value, SandboxSettings& settings) {
  settings.level = read_word(reader, value, level_names, "level");
}

void read_sandbox(Reader& reader, const Value& table, SandboxSettings& settings) {
  for (const Value& member : reader.members(table)) {
    if (member.key == "env") {
      settings.env = reader.texts(member);
    } else if (member.key == "limits") {
      read_limits(reader, member, settings.limits);
    } else if (member.key == "allow_degraded") {
      for (const Value* name : reader.strings(member)) {
        const auto capability = read_word(reader, *name, capability_names, "capability");
        if (capability) settings.allow_degraded.insert(*capability);
      }
    } else {
      reader.unknown_key(member, sandbox_keys);
    }
  }
}

}  // namespace toolgate
