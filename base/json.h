// A view of one value inside strictly checked JSON text. Nothing is rebuilt, so what is forwarded
// keeps its bytes: key order, number spelling and escapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline base {

struct JsonMember;

class Json {
 public:
  enum class Type : std::uint8_t { missing, null, boolean, number, string, array, object };

  Json() = default;

  // Refuses bad syntax, invalid UTF-8, lone surrogates, duplicate keys and nesting past 128.
  // `text` must outlive the view and all that is taken from it.
  static Result<Json> parse(std::string_view text);

  // Views text that is known to be one valid value with no space around it.
  static Json trusted(std::string_view text) { return Json(text); }

  Type type() const;
  bool is_missing() const { return text_.empty(); }
  bool is_object() const { return type() == Type::object; }
  bool is_array() const { return type() == Type::array; }
  std::string_view raw() const { return text_; }

  // Each is empty when the value has another type.
  std::optional<std::string> string() const;
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;
  std::optional<bool> boolean() const;
  std::vector<Json> elements() const;
  std::vector<JsonMember> members() const;
  // Where an empty string may stand for a value of another type.
  std::string text() const;
  std::vector<std::string> texts() const;  // Of an array.

  // The member with exactly this key, else a missing value. Takes time linear in the object.
  Json operator[](std::string_view key) const;

  // The same for a key that the gate acts on: an error if another key differs from it only in
  // case, since the receiver might read that one instead.
  Result<Json> unambiguous(std::string_view key) const;

  // The text of this value with `part`, a view into it, replaced.
  std::string replacing(Json part, std::string_view replacement) const;

  // The text of this object with the member set, in place if it is there and otherwise last.
  std::string with(std::string_view key, std::string_view raw_value) const;

 private:
  explicit Json(std::string_view text) : text_(text) {}

  std::string_view text_;
};

struct JsonMember {
  std::string key;
  Json value;
};

// `text` as a JSON string. Invalid UTF-8 becomes U+FFFD.
std::string json_quote(std::string_view text);

// One spelling for each value: no spaces, sorted keys and the fewest escapes. Numbers stay as
// they are written.
std::string canonical_json(Json value);

// A key that is written in the source is known to need no escapes.
struct JsonKey {
  consteval JsonKey(const char* literal) : text(literal), is_plain(true) {}
  JsonKey(std::string_view any) : text(any) {}
  JsonKey(const std::string& any) : text(any) {}

  std::string_view text;
  bool is_plain = false;
};

// Joins JSON fragments into an object, so that forwarded values are never re-encoded.
class JsonObject {
 public:
  JsonObject& raw(JsonKey key, std::string_view json);
  JsonObject& string(JsonKey key, std::string_view text);
  JsonObject& integer(JsonKey key, std::int64_t value);
  JsonObject& boolean(JsonKey key, bool value);

  // Takes the finished text out.
  std::string take();

 private:
  void add(JsonKey key, auto... value);

  std::string text_;
};

std::string json_array(const std::vector<std::string>& raw_elements);
std::string json_string_array(const std::vector<std::string>& texts);

}  // namespace toolgate::inline base
