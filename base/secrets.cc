#include "base/secrets.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/digest.h"
#include "base/json_scanner.h"
#include "base/net/web_url.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

// Within a longer text, its Base64 depends on where it starts, and its ends on its neighbours.
std::vector<std::string> spellings_of(const std::string& secret) {
  const std::string quoted = json_quote(secret);
  std::string capitals = hex_of(secret);
  for (char& digit : capitals) digit = static_cast<char>(std::toupper(digit));
  std::set<std::string> all{secret, quoted.substr(1, quoted.size() - 2),
                            replace_all(secret, " ", "+"), hex_of(secret), capitals};
  for (const std::size_t shift : {0U, 1U, 2U}) {
    const std::size_t start = ((shift * 4) + 2) / 3;
    const std::string middle = base64(std::string(shift, ' ') + secret)
                                   .substr(start, ((shift + secret.size()) * 4 / 3) - start);
    all.insert({middle, replace_all(replace_all(middle, "+", "-"), "/", "_")});
  }
  return {all.begin(), all.end()};
}

// Such as a project's key or `postgres1`, which calls are full of.
bool is_plain_name(const std::string& value) {
  constexpr std::size_t longest_name = 13;
  const std::string words = replace_all(replace_all(value, "_", "-"), ".", "-");
  const std::size_t end = words.find_last_not_of("0123456789") + 1;
  return value.size() <= longest_name && value.size() - end <= 2 &&
         std::ranges::all_of(split(std::string_view(words).substr(0, end), '-'), is_ordinary_word);
}

std::string unbroken(std::string_view text) {
  std::string joined = percent_decode(text);
  for (const std::string_view line_end : {"\r", "\n", "\\r", "\\n"})
    joined = replace_all(joined, line_end, "");
  return replace_all(joined, "\\/", "/");
}

}  // namespace

bool is_ordinary_word(std::string_view value) {
  constexpr std::size_t longest_word = 13;
  constexpr std::size_t most_consonants_in_a_row = 4;
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const std::string lowered = ascii_lower(value);
  if (value.empty() || value.size() > longest_word || !std::ranges::all_of(lowered, is_lower))
    return false;
  const auto capitals = std::ssize(value) - std::ranges::count_if(value, is_lower);
  if (capitals != std::ssize(value) && !std::ranges::all_of(value.substr(1), is_lower))
    return false;
  std::size_t consonants = 0;
  return std::ranges::all_of(lowered, [&](char letter) {
    consonants = std::string_view("aeiouy").contains(letter) ? 0 : consonants + 1;
    return consonants <= most_consonants_in_a_row;
  });
}

bool is_secret_name(std::string_view name) {
  static constexpr std::string_view endings[] = {
      "token",  "secret",    "password",  "passwd",     "passphrase",  "authorization", "cookie",
      "apikey", "secretkey", "accesskey", "privatekey", "credentials", "_key",          "-key",
      "_pat",   "_pass",     "-pass",     "_pwd",       "_auth",       "storepass"};
  const std::string lowered = ascii_lower(name);
  return lowered == "pass" || lowered == "sshpass" ||
         std::ranges::any_of(endings, [&](auto ending) { return lowered.ends_with(ending); });
}

std::string numbered_key(std::string_view key, std::size_t place) {
  return format("{} #{}", key, place);
}

void Secrets::learn_from(const Environment& environment, const std::string& home) {
  for (const auto& [name, value] : environment) {
    // Such a variable often names the file that holds the secret.
    if (is_secret_name(name) && !is_ordinary_word(value) &&
        !(value.starts_with('/') && path_exists(value)))
      learn(value, home);
  }
}

void Secrets::learn(const std::string& value, const std::string& home) {
  if (value.size() < shortest_secret) return;
  const auto [known, is_new] = known_.try_emplace(value);
  if (!home.empty()) known->second.homes.insert(home);
  if (!is_new) return;
  if (!is_plain_name(value)) known->second.spellings = spellings_of(value);
  values_.push_back(value);
  std::ranges::sort(values_, std::greater(), &std::string::size);
}

bool Secrets::would_stray_in(std::string_view text, const std::vector<std::string>& homes) const {
  if (empty()) return false;
  const bool is_plain = !text.contains('%') && !text.contains('\\') && !text.contains('\n');
  const std::string decoded = is_plain ? "" : unbroken(text);
  const auto is_there = [&](const std::string& spelling) {
    return text.contains(spelling) || decoded.contains(spelling);
  };
  return std::ranges::any_of(known_, [&](const auto& entry) {
    const Known& known = entry.second;
    return std::ranges::any_of(known.spellings, is_there) &&
           std::ranges::none_of(homes,
                                [&](const auto& home) { return known.homes.contains(home); });
  });
}

bool Secrets::occur_in(std::string_view text) const {
  return std::ranges::any_of(values_,
                             [&](const std::string& secret) { return text.contains(secret); });
}

std::size_t Secrets::open_end(std::string_view text) const {
  std::size_t longest = 0;
  for (const std::string_view secret : values_) {
    for (std::size_t size = std::min(secret.size() - 1, text.size()); size > longest; --size) {
      if (text.ends_with(secret.substr(0, size))) longest = size;
    }
  }
  return longest;
}

std::string Secrets::mask_json(std::string json) const {
  auto masked = masked_json(json);
  return masked ? std::move(*masked) : std::move(json);
}

std::optional<std::string> Secrets::masked_json(std::string_view json) const {
  // Encoders differ in what they escape, so this looks for a run that none of them does.
  const auto may_be_there = [&](std::string_view secret) {
    const auto is_escapable = [](char c) {
      return c < ' ' || c > '~' || std::string_view("\"\\/<>&'+").contains(c);
    };
    const auto* start = std::ranges::find_if_not(secret, is_escapable);
    return json.contains(std::string_view(start, std::find_if(start, secret.end(), is_escapable)));
  };
  if (std::ranges::none_of(values_, may_be_there)) return std::nullopt;
  std::string rebuilt = rebuild_masked(Json::trusted(json));
  return rebuilt == json ? std::nullopt : std::optional(std::move(rebuilt));
}

std::string Secrets::rebuild_masked(Json value) const {
  if (const auto text = value.string()) {
    const std::string kept = mask(*text);
    return kept == *text ? std::string(value.raw()) : json_quote(kept);
  }
  if (!value.is_object() && !value.is_array()) {
    // A string with a lone surrogate cannot be decoded, and so not be masked in part.
    const bool is_leak = value.type() == Json::Type::string && mask(value.raw()) != value.raw();
    return is_leak ? json_quote(mask_mark) : std::string(value.raw());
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
    if (key.contains(mask_mark)) replace(child.key, json_quote(numbered_key(key, place)));
    replace(child.value, rebuild_masked(Json::trusted(child.value)));
  }
  return rebuilt.append(copied, value.raw().end());
}

std::string Secrets::mask(std::string_view text) const {
  std::string result(text);
  for (const std::string& secret : values_) {
    if (result.contains(secret)) result = replace_all(result, secret, mask_mark);
  }
  return result;
}

}  // namespace toolgate::inline base
