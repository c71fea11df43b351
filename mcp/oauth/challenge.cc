#include "mcp/oauth/challenge.h"

#include <algorithm>
#include <set>

#include "base/net/web_url.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

void skip_any_of(std::string_view& rest, std::string_view letters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
}

std::string take_up_to(std::string_view& rest, std::string_view letters) {
  const std::string_view word = rest.substr(0, rest.find_first_of(letters));
  rest.remove_prefix(word.size());
  return std::string(word);
}

std::string take_parameter_value(std::string_view& rest) {
  if (!rest.starts_with('"')) return take_up_to(rest, " \t,");
  std::string value;
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != '"'; ++at) {
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    value += rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return value;
}

std::optional<OAuthForm> bearer_parameters(std::string_view rest) {
  std::optional<OAuthForm> found;
  for (skip_any_of(rest, " \t,"); !rest.empty(); skip_any_of(rest, " \t,")) {
    std::string word = ascii_lower(take_up_to(rest, " \t,="));
    skip_any_of(rest, " \t");
    if (rest.starts_with('=')) {
      skip_any_of(rest, " \t=");
      std::string value = take_parameter_value(rest);
      if (found) found->emplace(std::move(word), std::move(value));
    } else if (found) {
      break;  // The next scheme.
    } else if (word == "bearer") {
      found.emplace();
    }
  }
  return found;
}

bool is_scope_word(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '\\';
  });
}

}  // namespace

BearerChallenge bearer_challenge(const HttpHead& refusal) {
  for (const auto& [name, value] : refusal.fields) {
    if (ascii_lower(name) != "www-authenticate") continue;
    if (auto found = bearer_parameters(value)) {
      return {.error = (*found)["error"],
              .scope = scope_union((*found)["scope"], ""),
              .resource_metadata = (*found)["resource_metadata"]};
    }
  }
  return {};
}

std::string scope_union(std::string_view first, std::string_view second) {
  std::string all;
  std::set<std::string_view> seen;
  for (const std::string_view list : {first, second}) {
    for (const std::string_view word : split(list, ' ')) {
      if (is_scope_word(word) && all.size() + word.size() < max_scope_bytes &&
          seen.insert(word).second)
        all.append(all.empty() ? "" : " ").append(word);
    }
  }
  return all;
}

std::string encode_form(const OAuthForm& form) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : form) {
    if (!value.empty()) fields.push_back(percent_encode(name) + '=' + percent_encode(value));
  }
  return join(fields, "&");
}

std::optional<OAuthForm> decode_form(std::string_view text) {
  const auto decode = [](std::string_view part) {
    return percent_decode(replace_all(part, "+", " "));
  };
  OAuthForm form;
  for (const std::string_view field : split(text, '&')) {
    if (field.empty()) continue;
    const std::size_t equals = field.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : field.substr(equals + 1);
    if (!form.emplace(decode(field.substr(0, equals)), decode(value)).second) return std::nullopt;
  }
  return form;
}

}  // namespace toolgate::mcp
