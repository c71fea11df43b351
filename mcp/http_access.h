// Who may speak to the HTTP endpoint: the checks on the Host, the Origin and the token.
#pragma once

#include <expected>
#include <set>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "mcp/oauth/access_tokens.h"

namespace toolgate::mcp {

struct Visitor {
  std::string key;  // Tells it from others. Empty if nothing does.
  Bearer person;    // With no name unless a provider gave the token.
};

struct HttpAccess {
  // With neither of these, anyone may.
  std::vector<std::string> tokens;
  AccessTokens* provider = nullptr;
  std::string challenge = "Bearer";
  // Besides `localhost` and addresses, which no stranger's DNS can point here.
  std::set<std::string> host_names;

  std::optional<HttpProblem> refuse_host(const HttpHead& request) const;
  Task<std::expected<Visitor, HttpProblem>> admit(const HttpHead& request) const;
};

}  // namespace toolgate::mcp
