// The page's trips through other sites: to the team's provider, and to a server's for a person's
// own login. All that they must keep is in sealed cookies, so any replica can take any step.
#pragma once

#include "mcp/http_visit.h"
#include "mcp/oauth/login_flow.h"
#include "state/gate_key.h"
#include "team/people.h"

namespace toolgate::team {

struct SignedIn {
  Person person;
  std::int64_t expires = 0;  // In seconds since 1970.
};

class SignIn {
 public:
  // `settings` are expanded. All must outlive this.
  SignIn(const GatewaySettings& settings, const state::GateKey& key, mcp::AccessTokens& tokens,
         PeoplesGates& people)
      : settings_(settings), key_(key), tokens_(tokens), people_(people) {}

  // Never by a bearer token: an agent has one, and must not answer for its person.
  std::optional<SignedIn> of(const mcp::HttpVisit& visit) const;
  void sign_out(mcp::HttpVisit& visit) const;

  // Each gives where the browser goes next. With a `server`, a login there follows the sign-in.
  Task<Result<std::string>> begin(mcp::HttpVisit& visit, std::string server);
  Task<Result<std::string>> begin_login(mcp::HttpVisit& visit, Person person, std::string server);
  Task<Result<std::string>> finish(mcp::HttpVisit& visit);

 private:
  Result<std::string> leave_for(mcp::HttpVisit& visit, const mcp::BegunLogin& begun,
                                JsonObject trip) const;
  std::string cookie_name(std::string_view name) const;
  Result<> set_cookie(mcp::HttpVisit& visit, std::string_view name, std::string_view text,
                      std::int64_t seconds) const;
  // An object, which is empty if the cookie is missing, forged or old.
  std::string cookie(const mcp::HttpVisit& visit, std::string_view name) const;

  const GatewaySettings& settings_;
  const state::GateKey& key_;
  mcp::AccessTokens& tokens_;
  PeoplesGates& people_;
  std::optional<mcp::OAuthClient> registered_;
};

}  // namespace toolgate::team
