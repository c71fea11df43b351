// What the gate asks of an authorization server: to be its client, and tokens.
#pragma once

#include <expected>
#include <string>

#include "mcp/oauth/challenge.h"
#include "mcp/oauth/discovery.h"
#include "mcp/oauth/login_record.h"

namespace toolgate::mcp {

// The policy's client if `configured` has an id that this server can take, or else a new one.
Task<Result<OAuthClient>> obtain_client(AuthorizationServer server, OAuthClient configured,
                                        std::string redirect_uri, std::string scope);

struct TokenProblem {
  std::string message;    // It holds no secret.
  bool is_final = false;  // The same grant will never work.
};

// `login` with the tokens that its endpoint gives for `grant`.
Task<std::expected<LoginRecord, TokenProblem>> request_tokens(LoginRecord login, OAuthForm grant);

// The same, from the endpoint's successful answer.
Result<LoginRecord> with_tokens(LoginRecord login, const GuardedReply& reply, std::int64_t now);

// RFC 7636's S256.
std::string pkce_challenge(std::string_view verifier);

}  // namespace toolgate::mcp
