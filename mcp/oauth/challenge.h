// OAuth's small text formats: a server's Bearer challenge, lists of scopes, and forms.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/http.h"

namespace toolgate::mcp {

struct BearerChallenge {
  std::string error;
  std::string scope;
  std::string resource_metadata;
};

// The first one, among whatever other schemes the WWW-Authenticate fields offer. Empty if none.
BearerChallenge bearer_challenge(const HttpHead& refusal);

inline constexpr std::size_t max_scope_bytes = 4096;

// Each scope of both lists once, in order. One that is malformed or past the limit is left out.
std::string scope_union(std::string_view first, std::string_view second);

using OAuthForm = std::map<std::string, std::string>;

// Leaves out the fields that are empty.
std::string encode_form(const OAuthForm& form);
// Nothing if a name comes twice, since either value might be the forged one.
std::optional<OAuthForm> decode_form(std::string_view text);

}  // namespace toolgate::mcp
