#include "base/json.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <nlohmann/json.hpp>

#include "base/json_scanner.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

template <typename Number>
std::optional<Number> read_number(std::string_view text) {
  Number value{};
  const char* end = std::to_address(text.end());
  const auto [stop, problem] = std::from_chars(std::to_address(text.begin()), end, value);
  if (problem != std::errc() || stop != end) return std::nullopt;
  return value;
}

// `storage` is only used for a key with escapes.
std::string_view decode_key(std::string_view quoted, std::string& storage) {
  if (!quoted.contains('\\')) return quoted.substr(1, quoted.size() - 2);
  storage = Json::trusted(quoted).text();
  return storage;
}

std::size_t size_of(char /*sign*/) {
  return 1;
}

std::size_t size_of(std::string_view part) {
  return part.size();
}

char* put(char* at, char sign) {
  *at = sign;
  return at + 1;
}

char* put(char* at, std::string_view part) {
  return at + part.copy(at, part.size());
}

// One check for room, where each `+=` would make its own.
void append(std::string& out, auto... parts) {
  const std::size_t start = out.size();
  const std::size_t size = (start + ... + size_of(parts));
  out.resize_and_overwrite(size, [&](char* at, std::size_t /*room*/) {
    at += start;
    ((at = put(at, parts)), ...);
    return size;
  });
}

bool needs_no_escape(std::string_view text) {
  return plain_json_bytes(text) == text.size();
}

// Printable ASCII is nearly all that the gate writes, and setting up the library's encoder costs
// more than copying it.
void append_quoted(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out += '"';
  for (std::string_view rest = text;; rest.remove_prefix(1)) {
    const std::size_t plain = plain_json_bytes(rest);
    out += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    if (rest.front() != '"' && rest.front() != '\\') {
      out.resize(start);
      out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      return;
    }
    out += '\\';
    out += rest.front();
  }
  out += '"';
}

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  auto scanned = scan_json(text);
  TOOLGATE_CHECK(scanned);
  if (scanned->has_lone_surrogate) return fail("lone surrogate in a string");
  return Json(scanned->value);
}

Json::Type Json::type() const {
  if (text_.empty()) return Type::missing;
  switch (text_.front()) {
    case '{':
      return Type::object;
    case '[':
      return Type::array;
    case '"':
      return Type::string;
    case 'n':
      return Type::null;
    case 't':
    case 'f':
      return Type::boolean;
    default:
      return Type::number;
  }
}

std::optional<std::string> Json::string() const {
  if (type() != Type::string) return std::nullopt;
  if (!text_.contains('\\')) return std::string(text_.substr(1, text_.size() - 2));
  auto decoded = nlohmann::json::parse(text_, nullptr, false);
  if (!decoded.is_string()) return std::nullopt;
  return std::move(decoded.get_ref<std::string&>());
}

std::optional<std::int64_t> Json::integer() const {
  return read_number<std::int64_t>(text_);
}

std::optional<double> Json::number() const {
  return read_number<double>(text_);
}

std::optional<bool> Json::boolean() const {
  if (type() != Type::boolean) return std::nullopt;
  return text_.front() == 't';
}

std::vector<Json> Json::elements() const {
  std::vector<Json> found;
  if (!is_array()) return found;
  JsonCursor cursor(text_);
  for (JsonRange child; cursor.next(child);) found.push_back(Json(child.value));
  return found;
}

std::string Json::text() const {
  return string().value_or("");
}

std::vector<std::string> Json::texts() const {
  return mapped(elements(), &Json::text);
}

std::vector<JsonMember> Json::members() const {
  std::vector<JsonMember> found;
  if (!is_object()) return found;
  std::string storage;
  JsonCursor cursor(text_);
  for (JsonRange child; cursor.next(child);) {
    found.push_back({std::string(decode_key(child.key, storage)), Json(child.value)});
  }
  return found;
}

Json Json::operator[](std::string_view key) const {
  if (!is_object()) return {};
  std::string storage;
  JsonCursor cursor(text_);
  for (JsonRange child; cursor.next(child);) {
    // An escape only makes a key's spelling longer.
    if (child.key.size() >= key.size() + 2 && decode_key(child.key, storage) == key)
      return Json(child.value);
  }
  return {};
}

Result<Json> Json::unambiguous(std::string_view key) const {
  Json found;
  if (!is_object()) return found;
  std::string storage;
  JsonCursor cursor(text_);
  for (JsonRange child; cursor.next(child);) {
    const std::string_view spelled = decode_key(child.key, storage);
    if (spelled == key) {
      found = Json(child.value);
    } else if (equal_ignoring_case(spelled, key)) {
      return fail(R"(the key "{}" differs only in case from "{}")", visible(spelled), key);
    }
  }
  return found;
}

std::string Json::replacing(Json part, std::string_view replacement) const {
  const auto offset = static_cast<std::size_t>(part.text_.data() - text_.data());
  std::string text;
  text.reserve(text_.size() + replacement.size());
  text.append(text_.substr(0, offset)).append(replacement);
  text.append(text_.substr(offset + part.text_.size()));
  return text;
}

std::string Json::with(std::string_view key, std::string_view raw_value) const {
  if (const Json present = (*this)[key]; !present.is_missing()) {
    return replacing(present, raw_value);
  }
  if (JsonRange first; !JsonCursor(text_).next(first)) {
    return JsonObject().raw(key, raw_value).take();
  }
  std::string longer;
  longer.reserve(text_.size() + key.size() + raw_value.size() + 4);
  longer.append(text_.substr(0, text_.size() - 1)).push_back(',');
  append_quoted(longer, key);
  longer.append(":").append(raw_value).push_back('}');
  return longer;
}

std::string json_quote(std::string_view text) {
  std::string quoted;
  append_quoted(quoted, text);
  return quoted;
}

std::string canonical_json(Json value) {
  if (value.is_object()) {
    auto members = value.members();
    std::ranges::sort(members, {}, &JsonMember::key);
    JsonObject object;
    for (const auto& [key, member] : members) object.raw(key, canonical_json(member));
    return object.take();
  }
  if (value.is_array()) {
    std::vector<std::string> elements;
    for (const Json element : value.elements()) elements.push_back(canonical_json(element));
    return json_array(elements);
  }
  const auto text = value.string();
  return text ? json_quote(*text) : std::string(value.raw());
}

void JsonObject::add(JsonKey key, auto... value) {
  constexpr std::size_t usual_bytes = 960;
  // Room for the end of the line too, so that a large last value is not copied again.
  const std::size_t size = (text_.size() + key.text.size() + 8) + (size_of(value) + ...);
  if (size > text_.capacity()) text_.reserve(std::max(size, usual_bytes));
  const char opening = text_.empty() ? '{' : ',';
  if (key.is_plain || needs_no_escape(key.text)) {
    append(text_, opening, '"', key.text, '"', ':', value...);
  } else {
    append(text_, opening, std::string_view(json_quote(key.text)), ':', value...);
  }
}

JsonObject& JsonObject::raw(JsonKey key, std::string_view json) {
  add(key, json);
  return *this;
}

JsonObject& JsonObject::string(JsonKey key, std::string_view text) {
  if (needs_no_escape(text)) {
    add(key, '"', text, '"');
  } else {
    raw(key, "");
    append_quoted(text_, text);
  }
  return *this;
}

JsonObject& JsonObject::integer(JsonKey key, std::int64_t value) {
  std::array<char, 20> digits{};
  return raw(key, {digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

JsonObject& JsonObject::boolean(JsonKey key, bool value) {
  return raw(key, value ? "true" : "false");
}

std::string JsonObject::take() {
  if (text_.empty()) return "{}";
  text_ += '}';
  std::string text;
  text.swap(text_);
  return text;
}

std::string json_array(const std::vector<std::string>& raw_elements) {
  if (raw_elements.empty()) return "[]";
  std::string text;
  std::size_t size = 2;  // With room for the newline that ends a message.
  for (const std::string& element : raw_elements) size += element.size() + 1;
  text.reserve(size);
  for (const std::string_view element : raw_elements)
    append(text, text.empty() ? '[' : ',', element);
  text += ']';
  return text;
}

std::string json_string_array(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), json_quote);
  return json_array(quoted);
}

}  // namespace toolgate::inline base
