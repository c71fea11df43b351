#include "agents/wiring/settings_file.h"

#include <algorithm>
#include <cmath>

#include "agents/commented_json.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/document.h"

namespace toolgate {
namespace {

std::string json_of_toml(const Value& value) {
  switch (value.type) {
    case Value::Type::table: {
      JsonObject object;
      for (const Value& member : value.children) object.raw(member.key, json_of_toml(member));
      return object.take();
    }
    case Value::Type::list: {
      std::vector<std::string> elements;
      elements.reserve(value.children.size());
      for (const Value& element : value.children) elements.push_back(json_of_toml(element));
      return json_array(elements);
    }
    case Value::Type::string:
      return json_quote(value.text);
    case Value::Type::integer:
      return std::to_string(value.integer);
    case Value::Type::real:
      return std::isfinite(value.real) ? format("{}", value.real) : "null";
    case Value::Type::boolean:
      return value.boolean ? "true" : "false";
    case Value::Type::date:
      break;
  }
  return "null";
}

}  // namespace

bool is_toml_file(std::string_view path) {
  return path.ends_with(".toml");
}

Result<SettingsFile> SettingsFile::read(const std::string& path) {
  auto text = read_file(path, max_agent_settings_bytes);
  TOOLGATE_CHECK(text);
  return parse(path, std::move(*text).value_or(""));
}

Result<SettingsFile> SettingsFile::parse(const std::string& path, std::string text) {
  if (is_toml_file(path) && !text.empty()) {
    const auto document = parse_document(text);
    if (!document)
      return fail("{}:{}: {}", path, document.error().at.line, document.error().message);
    text = json_of_toml(*document);
  }
  SettingsFile file;
  file.json_ = std::make_shared<const std::string>(std::move(text));
  // The large files are written by programs, and need no copy.
  auto scanned = scan_json(*file.json_);
  if (!scanned) {
    std::string strict = strict_json_of(*file.json_);
    if (strict.find_first_not_of(" \t\r\n") == std::string::npos) strict = "{}";
    file.json_ = std::make_shared<const std::string>(std::move(strict));
    scanned = scan_json_file(path, *file.json_);
    TOOLGATE_CHECK(scanned);
  }
  file.root_ = Json::trusted(scanned->value);
  if (!file.root_.is_object()) return fail("{}:1: the settings must be a JSON object", path);
  for (const auto& [key, value] : scanned->children)
    file.members_.push_back({Json::trusted(key).string().value_or(""), Json::trusted(value)});
  return file;
}

Json SettingsFile::at(const KeyPath& path) const {
  if (path.empty()) return root_;
  const auto first = std::ranges::find(members_, path.front(), &JsonMember::key);
  Json value = first == members_.end() ? Json() : first->value;
  for (const std::string& key : std::span(path).subspan(1)) value = value[key];
  return value;
}

std::vector<std::string> json_strings(Json list) {
  std::vector<std::string> strings;
  for (const Json element : list.elements()) {
    if (auto text = element.string()) strings.push_back(std::move(*text));
  }
  return strings;
}

KeyPath key_of_dotted(std::string_view key) {
  const auto parts = split(key, '.');
  return {parts.begin(), parts.end()};
}

KeyPath key_below(KeyPath path, std::string key) {
  path.push_back(std::move(key));
  return path;
}

}  // namespace toolgate
