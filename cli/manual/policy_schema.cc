#include "base/json.h"
#include "cli/manual/manual.h"
#include "ruleset/syntax/policy_keys.h"

namespace toolgate::cli {
namespace {

constexpr std::string_view text_schema = R"({"type":"string"})";
constexpr std::string_view flag_schema = R"({"type":"boolean"})";
constexpr std::string_view count_schema = R"({"type":"integer","minimum":1})";
constexpr std::string_view port_schema = R"({"type":"integer","minimum":1,"maximum":65535})";
constexpr std::string_view duration_schema = R"({"type":"string","pattern":"^[0-9]+(ms|s|m|h)$"})";
constexpr std::string_view size_schema =
    R"({"type":"string","pattern":"^[0-9]+ *([Bb]|[KkMmGg]([Ii]?[Bb])?)$"})";

std::string either(std::string_view one, std::string_view other) {
  return format(R"({{"anyOf":[{},{}]}})", one, other);
}

std::string one_or_list(std::string_view schema) {
  return either(schema, format(R"({{"type":"array","items":{}}})", schema));
}

std::string word_schema(KeyHolds holds) {
  const std::vector<std::string_view> words = words_for(holds);
  return format(R"({{"enum":{}}})", json_string_array({words.begin(), words.end()}));
}

std::string schema_of(KeyHolds holds);

std::string table_schema(KeyHolds table) {
  JsonObject properties;
  std::vector<std::string> required;
  std::string others = "false";
  for (const PolicyKey& key : keys_in(table)) {
    std::string schema =
        Json::trusted(schema_of(key.holds)).with("description", json_quote(key.about));
    if (key.is_required) required.emplace_back(key.name);
    if (key.name.empty()) {
      others = std::move(schema);
    } else {
      properties.raw(key.name, schema);
    }
  }
  JsonObject schema;
  schema.string("type", "object").raw("properties", properties.take());
  if (!required.empty()) schema.raw("required", json_string_array(required));
  return schema.raw("additionalProperties", others).take();
}

std::string schema_of(KeyHolds holds) {
  using enum KeyHolds;
  switch (holds) {
    case version:
      return R"({"const":1})";
    case text:
      return std::string(text_schema);
    case texts:
    case patterns:
      return one_or_list(text_schema);
    case text_table:
      return format(R"({{"type":"object","additionalProperties":{}}})", text_schema);
    case flag:
      return std::string(flag_schema);
    case count:
      return std::string(count_schema);
    case size:
      return either(count_schema, size_schema);
    case duration:
      return std::string(duration_schema);
    case days:
      return R"({"type":"string","pattern":"^[0-9]+(ms|s|m|h|d)$"})";
    case period:
      return either(R"({"const":"session"})", schema_of(days));
    case seconds:
      return either(count_schema, duration_schema);
    case port:
      return std::string(port_schema);
    case ports:
      return either(R"({"type":"boolean"})", one_or_list(port_schema));
    case conditions:
      return R"({"type":"object"})";
    case json_schema:
      return either(R"({"type":"object"})", text_schema);
    case verdict:
    case limit_verdict:
    case flow_check:
    case level:
    case preset:
      return word_schema(holds);
    case capability:
      return one_or_list(word_schema(holds));
    case builtin:
      return either(flag_schema, one_or_list(word_schema(holds)));
    case rule:
    case limit:
    case hook:
    case credential:
      return one_or_list(table_schema(holds));
    default:
      return table_schema(holds);
  }
}

}  // namespace

std::string policy_json_schema() {
  const std::string titled =
      Json::trusted(schema_of(KeyHolds::top)).with("title", R"("toolgate policy")");
  return Json::trusted(titled).with("$schema", R"("http://json-schema.org/draft-07/schema#")") +
         '\n';
}

}  // namespace toolgate::cli
