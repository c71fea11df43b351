// The steps of a login with an authorization code and PKCE, around the browser's trip.
#pragma once

#include "mcp/oauth/challenge.h"
#include "mcp/oauth/discovery.h"
#include "mcp/oauth/login_record.h"

namespace toolgate::mcp {

// A server, with its variables expanded.
struct LoginTarget {
  WebUrl url;
  HttpHead probe{.method = "POST"};
  OAuthClient client;
  std::string issuer;
  std::string scope;
  std::string redirect_uri;  // These two may be unset.
  std::uint16_t callback_port = 0;
};

// All that is known before the browser opens.
struct LoginPlan {
  AuthorizationServer server;
  LoginRecord login;
};

// All that must be kept until the browser is back.
struct PendingLogin {
  LoginRecord login;
  std::string issuer;  // As its metadata spells it.
  bool sends_issuer = false;
  std::string redirect_uri;
  std::string state;
  std::string verifier;

  std::string json() const;
  static PendingLogin from(Json json);
};

struct BegunLogin {
  WebUrl page;  // For the browser.
  PendingLogin pending;
};

Task<Result<LoginPlan>> plan_login(const LoginTarget& target, const LoginRecord& before);
Task<Result<BegunLogin>> begin_login(LoginPlan plan, OAuthClient client, std::string redirect_uri);
// `answer` is the query with which the browser came back. Its state must have been checked.
Task<Result<LoginRecord>> finish_login(PendingLogin pending, OAuthForm answer);

}  // namespace toolgate::mcp
