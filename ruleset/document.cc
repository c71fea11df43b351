#include "ruleset/document.h"

#include <algorithm>
#include <optional>

// toml++ asserts things about its input that malformed text breaks, and with NDEBUG it lets the
// compiler assume them. Without either, such text reaches its ordinary errors.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#define TOML_EXCEPTIONS 0
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/toml.h>

#include "base/format.h"
#include "base/text.h"

namespace toolgate {
namespace {

constexpr int max_key_parts = 128;

// toml++ bounds the nesting of values but not of dotted keys, and recurses on both.
std::optional<std::uint32_t> line_with_endless_key(std::string_view text) {
  std::uint32_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    int dots = 0;
    char quote = 0;
    for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
      const char byte = line[at];
      if (quote == '"' && byte == '\\') {
        ++at;
      } else if (quote != 0) {
        if (byte == quote) quote = 0;
      } else if (byte == '"' || byte == '\'') {
        quote = byte;
      } else if (byte == ',' || byte == '=') {
        dots = 0;
      } else if (byte == '.' && ++dots >= max_key_parts) {
        return number;
      }
    }
  }
  return std::nullopt;
}

Position position_of(const toml::source_region& region) {
  return {std::max(region.begin.line, 1U), std::max(region.begin.column, 1U)};
}

Value convert(const toml::node& node, std::string_view key, Position key_at) {
  Value value{.at = position_of(node.source()), .key = std::string(key), .key_at = key_at};
  if (const auto* table = node.as_table()) {
    value.type = Value::Type::table;
    value.children.reserve(table->size());
    for (const auto& [name, child] : *table) {
      value.children.push_back(convert(child, name.str(), position_of(name.source())));
    }
  } else if (const auto* list = node.as_array()) {
    value.type = Value::Type::list;
    value.children.reserve(list->size());
    for (const toml::node& child : *list) value.children.push_back(convert(child, key, key_at));
  } else if (const auto* text = node.as_string()) {
    value.type = Value::Type::string;
    value.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = Value::Type::integer;
    value.integer = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.type = Value::Type::real;
    value.real = real->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = Value::Type::boolean;
    value.boolean = boolean->get();
  }
  return value;
}

std::string_view likely_fix(std::string_view description) {
  if (description.contains("escape sequence"))
    return "put text with backslashes in 'single quotes'";
  if (description.contains("redefine")) return "write each key and each table once";
  if (description.contains("utf-8")) return "save the file as UTF-8";
  return "check the quotes, commas and brackets here";
}

}  // namespace

std::expected<Value, Problem> parse_document(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).contains('\0')) {
    return std::unexpected(Problem{.message = "the file is in UTF-16; save it as UTF-8"});
  }
  if (const auto line = line_with_endless_key(text)) {
    return std::unexpected(Problem{
        {.line = *line}, format("a key has more than {} parts; shorten it", max_key_parts)});
  }
  const toml::parse_result parsed = toml::parse(text);
  if (parsed) return convert(parsed.table(), "", {});
  const std::string_view description = parsed.error().description();
  return std::unexpected(
      Problem{position_of(parsed.error().source()),
              format("not valid TOML: {}; {}", visible(description), likely_fix(description))});
}

}  // namespace toolgate
