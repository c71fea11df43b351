// What the store keeps for one remote server.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "mcp/oauth/guarded_request.h"

namespace toolgate::mcp {

struct OAuthClient {
  std::string id;
  std::string secret;
  std::string method;  // How it proves itself: none, client_secret_basic or client_secret_post.
};

// Times are milliseconds since 1970, or 0 for never.
struct LoginRecord {
  std::string scope;              // All that was asked for or wanted so far.
  std::string resource_metadata;  // From a challenge that a gate met.
  std::string resource;
  std::string issuer;  // As the server named it.
  NamedUrl token_endpoint;
  OAuthClient client;
  std::string access_token;
  std::string refresh_token;
  std::int64_t refresh_at = 0;
  std::int64_t refused_at = 0;  // When a refused token was last replaced.
};

std::int64_t login_clock();

// Text that is empty or damaged gives an empty record, which a new login replaces.
LoginRecord parse_login(std::string_view text);
std::string login_json(const LoginRecord& login);

}  // namespace toolgate::mcp
