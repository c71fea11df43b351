#include "mcp/oauth/login_flow.h"

#include "base/digest.h"
#include "mcp/oauth/browser.h"
#include "mcp/oauth/issuer_requests.h"

namespace toolgate::mcp {
namespace {

// Of those that the server lists: the policy's, or else that of the last login, or else the first.
const std::string& chosen_issuer(const ProtectedResource& resource, const LoginTarget& target,
                                 const LoginRecord& before) {
  for (const std::string& wanted : {target.issuer, before.issuer}) {
    for (const std::string& listed : resource.issuers) {
      if (is_same_issuer(listed, wanted)) return listed;
    }
  }
  return resource.issuers.front();
}

}  // namespace

std::string PendingLogin::json() const {
  JsonObject object;
  object.raw("login", login_json(login)).string("issuer", issuer);
  object.boolean("sends_issuer", sends_issuer).string("redirect_uri", redirect_uri);
  return object.string("state", state).string("verifier", verifier).take();
}

PendingLogin PendingLogin::from(Json json) {
  const auto text = [&](std::string_view key) { return json[key].text(); };
  return {.login = parse_login(json["login"].raw()),
          .issuer = text("issuer"),
          .sends_issuer = json["sends_issuer"].boolean() == true,
          .redirect_uri = text("redirect_uri"),
          .state = text("state"),
          .verifier = text("verifier")};
}

Task<Result<LoginPlan>> plan_login(const LoginTarget& target, const LoginRecord& before) {
  // Unlike `initialize`, this is in every version of MCP, and opens no session.
  const std::string request = R"({"jsonrpc":"2.0","id":0,"method":"tools/list"})";
  const NamedUrl own{target.url.text(), Locality::loopback};
  const auto answer = co_await guarded_request(own, target.probe, request, ReplyPart::head);
  if (!answer) co_return std::unexpected(answer.error());
  const BearerChallenge challenge = bearer_challenge(answer->head);

  // A server may ask for a login only when a tool is called.
  NamedUrl metadata{challenge.resource_metadata, answer->from};
  if (metadata.text.empty() && answer->head.status != 401) metadata.text = before.resource_metadata;
  const auto resource = co_await discover_resource(target.url, metadata);
  if (!resource) co_return std::unexpected(resource.error());

  const NamedUrl issuer{chosen_issuer(*resource, target, before), resource->from};
  const bool is_bound =
      !target.client.id.empty() && target.client.id == before.client.id &&
      (!target.client.id.starts_with("https://") || !target.client.secret.empty());
  if (is_bound && !is_same_issuer(issuer.text, before.issuer)) {
    co_return fail(
        "its client_id belongs to {}, but it now names {}; if that is right, use --logout first",
        server_says(before.issuer), server_says(issuer.text));
  }
  auto server = co_await discover_issuer(issuer, target.issuer);
  if (!server) co_return std::unexpected(server.error());

  std::string scope = target.scope;
  if (scope.empty()) scope = challenge.scope;
  if (scope.empty() && before.scope.empty()) scope = resource->scope;
  LoginPlan plan{.server = std::move(*server)};
  plan.login.scope = scope_union(before.scope, scope);
  plan.login.resource_metadata = metadata.text;
  plan.login.resource = resource->resource;
  // A client is bound to where the metadata came from, since any metadata can claim a name.
  plan.login.issuer = issuer.text;
  plan.login.token_endpoint = plan.server.token_endpoint;
  co_return plan;
}

Task<Result<BegunLogin>> begin_login(LoginPlan plan, OAuthClient client, std::string redirect_uri) {
  auto& [server, login] = plan;
  // Alone, it would take the place of the server's default scopes.
  const bool asks_offline = server.offers_offline_access && !login.scope.empty();
  const std::string scope = scope_union(login.scope, asks_offline ? "offline_access" : "");
  auto obtained = co_await obtain_client(server, client, redirect_uri, scope);
  if (!obtained) co_return std::unexpected(obtained.error());
  login.client = std::move(*obtained);

  BegunLogin begun{
      server.authorization_endpoint,
      {login, server.issuer, server.sends_issuer, redirect_uri, random_hex(16), random_hex(32)}};
  begun.page.target += begun.page.target.contains('?') ? '&' : '?';
  begun.page.target += encode_form({{"response_type", "code"},
                                    {"client_id", login.client.id},
                                    {"redirect_uri", redirect_uri},
                                    {"scope", scope},
                                    {"state", begun.pending.state},
                                    {"code_challenge", pkce_challenge(begun.pending.verifier)},
                                    {"code_challenge_method", "S256"},
                                    {"resource", login.resource}});
  co_return begun;
}

Task<Result<LoginRecord>> finish_login(PendingLogin pending, OAuthForm answer) {
  const auto code = authorization_code(
      std::move(answer), {.issuer = pending.issuer, .sends_issuer = pending.sends_issuer});
  if (!code) co_return std::unexpected(code.error());
  const OAuthForm grant{{"grant_type", "authorization_code"},
                        {"code", *code},
                        {"code_verifier", pending.verifier},
                        {"redirect_uri", pending.redirect_uri}};
  auto granted = co_await request_tokens(pending.login, grant);
  if (!granted) co_return fail("{}", granted.error().message);
  co_return std::move(*granted);
}

}  // namespace toolgate::mcp
