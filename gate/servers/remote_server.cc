#include "gate/servers/remote_server.h"

#include "base/digest.h"
#include "base/log.h"
#include "base/net/address.h"
#include "gate/broker_credentials.h"
#include "gate/servers/stored_login.h"
#include "mcp/http_client_transport.h"
#include "mcp/oauth/challenge.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {
namespace {

class HttpLink final : public ServerLink {
 public:
  HttpLink(WebUrl url, HttpHead fields, std::unique_ptr<mcp::Authorizer> authorizer)
      : transport_(std::move(url), std::move(fields), std::move(authorizer)) {}

  rpc::Transport& transport() override { return transport_; }
  void keep_pace_with(rpc::Transport& agent) override { transport_.keep_pace_with(agent); }

  Task<std::string> supervise(Task<> conversation) override {
    co_await conversation;
    co_return "went away, or lost the session";
  }

  Task<> stop() override { return transport_.end_session(); }

 private:
  mcp::HttpClientTransport transport_;
};

}  // namespace

Result<RemoteServer> link_to_remote(const ServerSettings& server, Gate& gate,
                                    std::shared_ptr<bool> lacks_login) {
  const auto text = state::expand_variables(server.url, own_environment());
  TOOLGATE_CHECK(text);
  auto url = WebUrl::parse(*text);
  if (!url) return fail("its URL is refused: {}", url.error().message);
  const std::string query =
      url->target.substr(std::min(url->path().size() + 1, url->target.size()));
  for (const auto& [name, value] : mcp::decode_form(query).value_or(mcp::OAuthForm())) {
    if (is_secret_name(name)) gate.secrets().learn(value, home_of_server(server.name));
  }

  HttpHead fields;
  JsonObject declared;
  for (const auto& [name, value] : server.headers) {
    auto expanded = state::expand_variables(value, own_environment());
    TOOLGATE_CHECK(expanded);
    fields.set(name, std::move(*expanded));
    declared.string(name, value);
    if (!value.contains("${") && !is_secret_name(name)) continue;
    for (const std::string& secret : secrets_in(value))
      gate.secrets().learn(secret, home_of_server(server.name));
  }
  if (!server.headers.empty() && !url->is_secure &&
      locality_of(url->host.host) != Locality::loopback)
    log_line(format("the headers for server \"{}\" cross the network in the clear; use https",
                    server.name));
  auto authorizer = fields.find("Authorization")
                        ? nullptr
                        : stored_login(gate, server, *url, std::move(lacks_login));
  return RemoteServer{std::make_unique<HttpLink>(*url, std::move(fields), std::move(authorizer)),
                      sha256({*text, "\n", declared.take()})};
}

Result<> check_remote(const ServerSettings& server, const Policy& policy, Level level) {
  if (level == Level::lockdown) return fail("the level lockdown has no network");
  const auto host =
      parse_web_url(state::expand_variables(server.url, own_environment()).value_or(""));
  if (!host) return {};
  const std::string arguments = JsonObject()
                                    .string("server", server.name)
                                    .string("host", host->host)
                                    .integer("port", host->port)
                                    .take();
  const Decision decision =
      policy.decide(Identity(Source::host, "", "connect"), Json::trusted(arguments));
  const JudgedEffect& effect = decision.deciding();
  if (effect.verdict != Verdict::deny || effect.cause.empty()) return {};
  return fail("{} is denied ({}: {})", host->text(), effect.rule.text(), effect.reason);
}

}  // namespace toolgate::gate
