#include "ruleset/syntax/schema.h"

#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "base/text.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

using Type = Json::Type;

constexpr std::string_view type_words[] = {"string", "integer", "number", "boolean",
                                           "array",  "object",  "null"};

struct Keyword {
  std::string_view name;
  Type takes = Type::missing;  // Any, if none is named.
};
constexpr Keyword keywords[] = {
    {"type"},
    {"enum", Type::array},
    {"const"},
    {"properties", Type::object},
    {"required", Type::array},
    {"additionalProperties", Type::boolean},
    {"items", Type::object},
    {"minItems", Type::number},
    {"maxItems", Type::number},
    {"minLength", Type::number},
    {"maxLength", Type::number},
    {"pattern", Type::string},
    {"minimum", Type::number},
    {"maximum", Type::number},
    {"default"},
    {"description", Type::string},
    {"title", Type::string},
    {"examples", Type::array},
    {"$schema", Type::string},
};

std::vector<std::string> types_of(Json schema) {
  const Json type = schema["type"];
  std::vector<std::string> types;
  if (type.is_missing()) return types;
  for (const Json word : type.is_array() ? type.elements() : std::vector{type})
    types.push_back(word.string().value_or(std::string(word.raw())));
  return types;
}

bool has_type(Json value, std::string_view word) {
  constexpr std::array<std::string_view, 7> words{"",       "null",  "boolean", "number",
                                                  "string", "array", "object"};
  if (word != "integer") return word == words.at(std::to_underlying(value.type()));
  const auto number = value.number();
  return number && *number == std::trunc(*number);
}

Result<> check_keyword(const JsonMember& member) {
  const auto* known = std::ranges::find(keywords, member.key, &Keyword::name);
  if (known == std::end(keywords)) {
    std::vector<std::string_view> names;
    for (const Keyword& keyword : keywords) names.push_back(keyword.name);
    return fail("the keyword {} is not checked; {}", in_quotes(member.key),
                suggest(member.key, names));
  }
  if (known->takes != Type::missing && known->takes != member.value.type())
    return fail("{} cannot be {}", in_quotes(member.key), visible(cut(member.value.raw(), 80)));
  return {};
}

// `unit` is empty for a number.
Result<> check_range(double size, Json lowest, Json highest, const std::string& name,
                     std::string_view unit) {
  const std::string_view verb = unit.empty() ? "be" : "have";
  if (size < lowest.number().value_or(size))
    return fail("{} must {} at least {}{}", name, verb, lowest.raw(), unit);
  if (size > highest.number().value_or(size))
    return fail("{} must {} at most {}{}", name, verb, highest.raw(), unit);
  return {};
}

Result<> check_text(Json schema, Json value, const std::string& name) {
  const auto text = value.string();
  if (!text) return fail("{} holds half of a surrogate pair", name);
  const auto characters =
      std::ranges::count_if(*text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
  TOOLGATE_CHECK(check_range(static_cast<double>(characters), schema["minLength"],
                             schema["maxLength"], name, " characters"));
  if (const auto pattern = schema["pattern"].string();
      pattern && !RE2::PartialMatch(*text, RE2(*pattern, RE2::Quiet))) {
    return fail("{} must match {}", name, *pattern);
  }
  return {};
}

Result<> check_value(Json schema, Json value, const std::string& path);

Result<> check_members(Json schema, Json object, const std::string& prefix) {
  const Json properties = schema["properties"];
  for (const auto& [key, value] : object.members()) {
    if (const Json property = properties[key]; !property.is_missing()) {
      TOOLGATE_CHECK(check_value(property, value, prefix + key));
    } else if (schema["additionalProperties"].boolean() == false) {
      std::vector<std::string> known;
      for (JsonMember& member : properties.members()) known.push_back(std::move(member.key));
      return fail("{} is not known; there {}", in_quotes(prefix + key),
                  known.empty() ? "are none" : "are " + join(known, ", "));
    }
  }
  for (const Json required : schema["required"].elements()) {
    const std::string key = required.text();
    if (object[key].is_missing()) return fail("{} is missing", in_quotes(prefix + key));
  }
  return {};
}

Result<> check_value(Json schema, Json value, const std::string& path) {
  const std::string name = in_quotes(path);
  const std::vector<std::string> types = types_of(schema);
  if (!types.empty() &&
      std::ranges::none_of(types, [&](const std::string& type) { return has_type(value, type); })) {
    return fail("{} must be of the type {}", name, join(types, " or "));
  }
  const auto is_it = [&](Json choice) { return canonical_json(choice) == canonical_json(value); };
  if (const Json choices = schema["enum"];
      choices.is_array() && std::ranges::none_of(choices.elements(), is_it)) {
    return fail("{} must be one of {}", name, choices.raw());
  }
  if (const Json only = schema["const"]; !only.is_missing() && !is_it(only))
    return fail("{} must be {}", name, only.raw());

  if (value.type() == Type::string) return check_text(schema, value, name);
  if (value.is_object()) return check_members(schema, value, path + '.');
  if (value.type() == Type::number) {
    const auto number = value.number();
    if (!number) return fail("{} is too large", name);
    return check_range(*number, schema["minimum"], schema["maximum"], name, "");
  }
  if (!value.is_array()) return {};
  const std::vector<Json> items = value.elements();
  const Json item_schema = schema["items"];
  for (std::size_t i = 0; i < items.size(); ++i)
    TOOLGATE_CHECK(check_value(item_schema, items[i], format("{}[{}]", path, i)));
  return check_range(static_cast<double>(items.size()), schema["minItems"], schema["maxItems"],
                     name, " items");
}

}  // namespace

Result<> check_schema(Json schema) {
  if (!schema.is_object())
    return fail("{} is no schema; write a table", visible(cut(schema.raw(), 80)));
  for (const JsonMember& member : schema.members()) TOOLGATE_CHECK(check_keyword(member));
  if (schema["type"].is_array() && types_of(schema).empty())
    return fail(R"("type" lists no type; name one, or leave it out)");
  for (const std::string& type : types_of(schema)) {
    if (std::ranges::count(type_words, type) == 0)
      return fail("unknown type {}; {}", in_quotes(type), suggest(type, type_words));
  }
  if (const auto pattern = schema["pattern"].string()) {
    if (const RE2 regex(*pattern, RE2::Quiet); !regex.ok())
      return fail("the pattern is not valid in RE2's syntax: {}", regex.error());
  }
  for (const Json required : schema["required"].elements()) {
    if (schema["properties"][required.text()].is_missing())
      return fail("{} is required, but is not among the properties", visible(required.raw()));
  }
  for (const JsonMember& property : schema["properties"].members())
    TOOLGATE_CHECK(check_schema(property.value));
  if (const Json items = schema["items"]; !items.is_missing()) TOOLGATE_CHECK(check_schema(items));
  // It fills a plugin's command like an argument that passed.
  const Json usual = schema["default"];
  return usual.is_missing() || usual.type() == Type::null ? Result<>()
                                                          : check_value(schema, usual, "default");
}

Result<> check_arguments(Json schema, Json arguments) {
  return check_members(schema, arguments, "");
}

}  // namespace toolgate::inline ruleset
