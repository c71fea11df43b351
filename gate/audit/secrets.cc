#include "gate/audit/secrets.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/json_scanner.h"
#include "base/text.h"

namespace toolgate {
namespace {

constexpr std::string_view masked = "[masked]";
constexpr std::size_t max_recorded_string = std::size_t{8} << 10U;
constexpr std::size_t max_recorded_value = std::size_t{64} << 10U;
constexpr int max_recorded_depth = max_json_depth / 2;  // The record and its readers add levels.
constexpr std::string_view rest_key = "…";

std::string left_out(std::size_t bytes) {
  return json_quote(format("[{} bytes left out]", bytes));
}

// Readers refuse duplicate keys. So each key that the gate changed, or that looks like such a one,
// ends in its place in the object.
std::string numbered(std::string_view key, std::size_t place) {
  return format("{} #{}", key, place);
}

// A URL's password and secret parameters, and a header's bearer token.
std::string mask_credentials(std::string text) {
  constexpr auto npos = std::string::npos;
  if (text.starts_with("Bearer ")) return format("Bearer {}", masked);
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == npos || text.find_first_of(" \n") != npos) return text;
  const std::size_t host_end = text.find_first_of("/?#", scheme_end + 3);
  if (const std::size_t at = text.rfind('@', host_end); at != npos && at > scheme_end) {
    text.replace(scheme_end + 3, at - scheme_end - 3, masked);
  }
  for (std::size_t start = text.find('?'); start != npos; start = text.find('&', start + 1)) {
    const std::size_t equals = text.find_first_of("=&", start + 1);
    if (equals == npos || text[equals] != '=') continue;
    if (!is_secret_name(std::string_view(text).substr(start + 1, equals - start - 1))) continue;
    text.replace(equals + 1, std::min(text.find('&', equals), text.size()) - equals - 1, masked);
  }
  return text;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  static constexpr std::array<std::string_view, 13> endings{
      "token",  "secret",     "password", "passwd",      "passphrase", "authorization", "cookie",
      "apikey", "privatekey", "_key",     "credentials", "-key",       "_pat"};
  const std::string lowered = ascii_lower(name);
  return std::ranges::any_of(endings, [&](auto ending) { return lowered.ends_with(ending); });
}

void Secrets::learn_from(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    // Such a variable often names the file that holds the secret.
    if (is_secret_name(name) && !(value.starts_with('/') && path_exists(value))) learn(value);
  }
}

void Secrets::learn(const std::string& value) {
  if (value.size() < shortest_secret || std::ranges::count(values_, value) > 0) return;
  values_.push_back(value);
  std::ranges::sort(values_, std::greater(), &std::string::size);
}

std::string Secrets::mask_json(std::string json) const {
  // Encoders differ in what they escape, so this looks for a run that none of them does.
  const auto may_be_there = [&](std::string_view secret) {
    const auto is_escapable = [](char c) {
      return c < ' ' || c > '~' || std::string_view("\"\\/<>&'+").contains(c);
    };
    const auto* start = std::ranges::find_if_not(secret, is_escapable);
    return json.contains(std::string_view(start, std::find_if(start, secret.end(), is_escapable)));
  };
  if (std::ranges::none_of(values_, may_be_there)) return json;
  return rebuild_masked(Json::trusted(json));
}

std::string Secrets::rebuild_masked(Json value) const {
  if (const auto text = value.string()) {
    const std::string kept = mask(*text);
    return kept == *text ? std::string(value.raw()) : json_quote(kept);
  }
  if (!value.is_object() && !value.is_array()) {
    // A string with a lone surrogate cannot be decoded, and so not be masked in part.
    const bool is_leak = value.type() == Json::Type::string && mask(value.raw()) != value.raw();
    return is_leak ? json_quote(masked) : std::string(value.raw());
  }
  std::string rebuilt;
  const char* copied = value.raw().begin();
  const auto replace = [&](std::string_view part, std::string_view replacement) {
    rebuilt.append(copied, part.begin()).append(replacement);
    copied = part.end();
  };
  JsonCursor cursor(value.raw());
  std::size_t place = 1;
  for (JsonRange child; cursor.next(child); ++place) {
    const std::string key =
        mask(Json::trusted(child.key).string().value_or(std::string(child.key)));
    if (key.contains(masked)) replace(child.key, json_quote(numbered(key, place)));
    replace(child.value, rebuild_masked(Json::trusted(child.value)));
  }
  return rebuilt.append(copied, value.raw().end());
}

std::string Secrets::mask(std::string_view text) const {
  std::string result(text);
  for (const std::string& secret : values_) {
    if (result.contains(secret)) result = replace_all(result, secret, masked);
  }
  return result;
}

std::string Secrets::redact(Json value, int depth) const {
  const std::string_view raw = value.raw();
  if (!value.is_object() && !value.is_array()) {
    if (raw.size() > max_recorded_string) return left_out(raw.size());
    const auto text = value.string();
    if (!text) return std::string(raw);
    const std::string kept = mask_credentials(mask(*text));
    return kept == *text ? std::string(raw) : json_quote(kept);
  }
  if (depth == max_recorded_depth) return left_out(raw.size());
  JsonObject members;
  std::vector<std::string> elements;
  JsonCursor cursor(raw);
  std::size_t bytes = 0;
  std::size_t place = 1;
  for (JsonRange child; cursor.next(child); ++place) {
    std::string key = Json::trusted(child.key).string().value_or("");
    std::string kept =
        is_secret_name(key) ? json_quote(masked) : redact(Json::trusted(child.value), depth + 1);
    key = mask(key);
    if (key.contains(masked) || key.starts_with(rest_key)) key = numbered(key, place);
    bytes += key.size() + kept.size() + 1;
    const bool is_full = bytes > max_recorded_value;
    if (is_full) kept = left_out(static_cast<std::size_t>(raw.end() - child.value.begin()));
    if (value.is_object()) {
      members.raw(is_full ? rest_key : std::string_view(key), kept);
    } else {
      elements.push_back(std::move(kept));
    }
    if (is_full) break;
  }
  return value.is_object() ? members.take() : json_array(elements);
}

}  // namespace toolgate
