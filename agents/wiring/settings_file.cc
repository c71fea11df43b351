#include "agents/wiring/settings_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/json_scanner.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/document.h"

namespace toolgate::agents {
namespace {

// The offset of the closing quote, or one past the text.
std::size_t closing_json_quote(std::string_view text, std::size_t open) {
  std::size_t at = open + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// `at` itself if no comment starts there. One that is never closed is left for the scanner to
// refuse.
std::size_t json_comment_end(std::string_view text, std::size_t at) {
  if (text.substr(at).starts_with("//"))
    return std::min(text.find_first_of("\r\n", at), text.size());
  if (!text.substr(at).starts_with("/*")) return at;
  const std::size_t close = text.find("*/", at + 2);
  return close == std::string_view::npos ? close : close + 2;
}

// Also with spaces for trailing commas.
std::string strict_json_of(std::string_view text) {
  std::string strict = without_json_comments(text);
  char previous = ',';
  for (std::size_t at = 0; at < strict.size(); ++at) {
    const char byte = strict[at];
    if (byte == '"') at = closing_json_quote(strict, at);
    if (byte == ',' && previous != ',' && previous != '[' && previous != '{') {
      const std::size_t next = strict.find_first_not_of(" \t\r\n", at + 1);
      if (next != std::string::npos && (strict[next] == ']' || strict[next] == '}'))
        strict[at] = ' ';
    }
    if (static_cast<unsigned char>(byte) > ' ') previous = byte;
  }
  return strict;
}

// Its errors start with "`name`:LINE: ".
Result<ScannedJson> scan_json_file(std::string_view name, std::string_view strict_text) {
  if (strict_text.starts_with("\xFF\xFE") || strict_text.starts_with("\xFE\xFF") ||
      strict_text.substr(0, 2).contains('\0')) {
    return fail("{}:1: the file is in UTF-16; save it as UTF-8", name);
  }
  auto scanned = scan_json(strict_text);
  if (scanned) return scanned;
  constexpr std::string_view place = " at byte ";
  const std::string_view message = scanned.error().message;
  const std::size_t mark = message.rfind(place);
  const std::string_view digits = message.substr(mark + place.size());
  std::size_t offset = 0;
  std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), offset);
  return fail("{}:{}: not valid JSON: {}", name,
              std::ranges::count(strict_text.substr(0, offset), '\n') + 1, message.substr(0, mark));
}

std::string json_of_toml(const Value& value) {
  switch (value.type) {
    case Value::Type::table: {
      JsonObject object;
      for (const Value& member : value.children) object.raw(member.key, json_of_toml(member));
      return object.take();
    }
    case Value::Type::list:
      return json_array(mapped(value.children, json_of_toml));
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

std::string without_json_comments(std::string_view text) {
  std::string bare(text);
  if (text.starts_with(byte_order_mark)) bare.replace(0, 3, "   ");
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = closing_json_quote(text, at);
    } else if (text[at] == '/') {
      const std::size_t end = json_comment_end(text, at);
      if (end == std::string_view::npos) break;
      for (std::size_t i = at; i < end; ++i) {
        if (text[i] != '\n' && text[i] != '\r') bare[i] = ' ';
      }
      at = std::max(at + 1, end) - 1;
    }
  }
  return bare;
}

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
  const bool is_blank = !text.starts_with('{') && without_json_comments(text).find_first_not_of(
                                                      " \t\r\n") == std::string::npos;
  auto file = parse_json(path, is_blank ? "{}" : std::move(text));
  if (file && !file->root_.is_object())
    return fail("{}:1: the settings must be a JSON object", path);
  return file;
}

Result<SettingsFile> SettingsFile::parse_json(const std::string& path, std::string text) {
  SettingsFile file;
  file.json_ = std::make_shared<const std::string>(std::move(text));
  // The large files are written by programs, and need no copy.
  auto scanned = scan_json(*file.json_);
  if (!scanned) {
    file.json_ = std::make_shared<const std::string>(strict_json_of(*file.json_));
    scanned = scan_json_file(path, *file.json_);
    TOOLGATE_CHECK(scanned);
  }
  file.root_ = Json::trusted(scanned->value);
  for (const auto& [key, value] : scanned->children)
    file.members_.push_back({Json::trusted(key).text(), Json::trusted(value)});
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

}  // namespace toolgate::agents
