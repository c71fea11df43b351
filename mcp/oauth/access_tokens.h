// Checks the access tokens of one OpenID provider, as a resource server. libjose, which checks
// their signatures, is loaded when this is first used.
#pragma once

#include <expected>
#include <map>
#include <unordered_map>

#include "base/async/future.h"
#include "base/json.h"
#include "base/net/http.h"

namespace toolgate::mcp {

struct TokenTerms {
  std::string issuer;
  std::string audience;
  std::string user_claim;
  std::string groups_claim;
};

struct Bearer {
  std::string name;
  std::vector<std::string> groups;  // Sorted.
  std::int64_t expires = 0;         // In seconds since 1970, as `now` is.
};

// For a token whose signature holds. The error completes "the token ".
Result<Bearer> read_claims(Json claims, const TokenTerms& terms, std::int64_t now);

class AccessTokens {
 public:
  static Result<> check_library();
  explicit AccessTokens(TokenTerms terms) : terms_(std::move(terms)) {}

  // It also begins to fetch them, if that is due.
  bool has_keys();
  // The problem's status is 401, or 503 if the provider's keys cannot be had.
  Task<std::expected<Bearer, HttpProblem>> check(std::string token);

 private:
  using Moment = std::chrono::steady_clock::time_point;

  Result<Bearer> check_now(const std::string& token, bool& lacks_key);
  Task<> refresh_keys();
  Task<> fetch_and_tell();
  Task<Result<>> fetch_keys();

  TokenTerms terms_;
  std::string keys_url_;
  std::string keys_;  // The provider's set, as JSON.
  std::string problem_;
  Moment tried_at_;
  Moment stale_at_;
  Moment void_at_;
  std::unordered_map<std::string, Bearer> known_;  // By digest, under these keys.
  Condition fetched_;
  TaskSet fetching_;
};

}  // namespace toolgate::mcp
