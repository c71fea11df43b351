// What `[gateway]` adds to an HTTP server: tokens from the team's provider, the page and the
// webhook.
#pragma once

#include "mcp/http_server.h"
#include "team/site.h"
#include "team/webhook.h"

namespace toolgate::team {

class Gateway {
 public:
  // The policy's, with its variables expanded, and its URL in one spelling.
  static Result<GatewaySettings> checked(const Policy& policy);
  static std::string page_url(const GatewaySettings& settings);

  // `settings` are checked. `people` must outlive it.
  Gateway(GatewaySettings settings, state::GateKey key, PeoplesGates& people);

  // This must outlive the server.
  void extend(mcp::HttpServer::Options& server);
  void on_prompt(const state::PostedPrompt& prompt);

 private:
  GatewaySettings settings_;
  state::GateKey key_;
  mcp::AccessTokens tokens_;
  Site site_;
  std::optional<Webhook> webhook_;
};

}  // namespace toolgate::team
