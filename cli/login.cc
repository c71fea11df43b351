// toolgate login: gets a remote server's tokens through the user's browser, or forgets them.
#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "mcp/oauth/browser.h"
#include "mcp/oauth/issuer_requests.h"
#include "state/workspace/server_command.h"

namespace toolgate::cli {
namespace {

constexpr Duration browser_timeout = std::chrono::minutes(5);

// A server, with its variables expanded.
struct LoginTarget {
  WebUrl url;
  HttpHead probe{.method = "POST"};
  mcp::OAuthClient client;
  std::string issuer;
  std::string scope;
  std::uint16_t callback_port = 0;
};

Result<WebUrl> expanded_login_url(std::string_view text) {
  auto expanded = state::expand_variables(text, own_environment());
  TOOLGATE_CHECK(expanded);
  return WebUrl::parse(*expanded);
}

// A URL takes the settings of the policy's server that has it, if there is one.
Result<ServerSettings> find_login_server(const Policy& policy, const std::string& word) {
  const auto& servers = policy.settings().servers;
  if (const auto named = std::ranges::find(servers, word, &ServerSettings::name);
      named != servers.end()) {
    if (!named->is_remote()) return fail("the server {} has no url, so it has no login", word);
    return *named;
  }
  if (!word.contains("://") && !word.contains("${"))
    return fail("the policy has no server {}; give a remote server's name or its URL", word);
  const auto url = expanded_login_url(word);
  TOOLGATE_CHECK(url);
  for (const ServerSettings& server : servers) {
    if (const auto own = expanded_login_url(server.url); own && own->text() == url->text())
      return server;
  }
  return ServerSettings{.url = word};
}

Result<LoginTarget> login_target(const ServerSettings& server, WebUrl url) {
  const auto expand = [](std::string_view text) {
    return state::expand_variables(text, own_environment());
  };
  auto id = expand(server.oauth.client_id);
  TOOLGATE_CHECK(id);
  auto secret = expand(server.oauth.client_secret);
  TOOLGATE_CHECK(secret);
  auto issuer = expand(server.oauth.issuer);
  TOOLGATE_CHECK(issuer);
  auto scope = expand(join(server.oauth.scopes, " "));
  TOOLGATE_CHECK(scope);
  LoginTarget target{.url = std::move(url),
                     .client = {.id = std::move(*id), .secret = std::move(*secret)},
                     .issuer = std::move(*issuer),
                     .scope = std::move(*scope),
                     .callback_port = server.oauth.callback_port};
  for (const auto& [name, written] : server.headers) {
    auto value = expand(written);
    TOOLGATE_CHECK(value);
    target.probe.set(name, std::move(*value));
  }
  if (target.probe.find("Authorization"))
    return fail("the policy gives {} an Authorization header, so it needs no login", server.name);
  target.probe.set("Content-Type", "application/json");
  target.probe.set("Accept", "application/json, text/event-stream");
  return target;
}

// All that is known before the browser opens.
struct LoginPlan {
  mcp::AuthorizationServer server;
  mcp::LoginRecord login;
};

// Of those that the server lists: the policy's, or else that of the last login, or else the first.
const std::string& chosen_issuer(const mcp::ProtectedResource& resource, const LoginTarget& target,
                                 const mcp::LoginRecord& before) {
  for (const std::string& wanted : {target.issuer, before.issuer}) {
    for (const std::string& listed : resource.issuers) {
      if (mcp::is_same_issuer(listed, wanted)) return listed;
    }
  }
  return resource.issuers.front();
}

Task<Result<LoginPlan>> plan_login(const LoginTarget& target, const mcp::LoginRecord& before) {
  // Unlike `initialize`, this is in every version of MCP, and opens no session.
  const std::string request = R"({"jsonrpc":"2.0","id":0,"method":"tools/list"})";
  const mcp::NamedUrl own{target.url.text(), Locality::loopback};
  const auto answer =
      co_await mcp::guarded_request(own, target.probe, request, mcp::ReplyPart::head);
  if (!answer) co_return std::unexpected(answer.error());
  const mcp::BearerChallenge challenge = mcp::bearer_challenge(answer->head);

  // A server may ask for a login only when a tool is called.
  mcp::NamedUrl metadata{challenge.resource_metadata, answer->from};
  if (metadata.text.empty() && answer->head.status != 401) metadata.text = before.resource_metadata;
  const auto resource = co_await mcp::discover_resource(target.url, metadata);
  if (!resource) co_return std::unexpected(resource.error());

  const mcp::NamedUrl issuer{chosen_issuer(*resource, target, before), resource->from};
  const bool is_bound =
      !target.client.id.empty() && target.client.id == before.client.id &&
      (!target.client.id.starts_with("https://") || !target.client.secret.empty());
  if (is_bound && !mcp::is_same_issuer(issuer.text, before.issuer)) {
    co_return fail(
        "its client_id belongs to {}, but it now names {}; if that is right, use --logout first",
        mcp::server_says(before.issuer), mcp::server_says(issuer.text));
  }
  auto server = co_await mcp::discover_issuer(issuer, target.issuer);
  if (!server) co_return std::unexpected(server.error());

  std::string scope = target.scope;
  if (scope.empty()) scope = challenge.scope;
  if (scope.empty() && before.scope.empty()) scope = resource->scope;
  LoginPlan plan{.server = std::move(*server)};
  plan.login.scope = mcp::scope_union(before.scope, scope);
  plan.login.resource_metadata = metadata.text;
  plan.login.resource = resource->resource;
  // A client is bound to where the metadata came from, since any metadata can claim a name.
  plan.login.issuer = issuer.text;
  plan.login.token_endpoint = plan.server.token_endpoint;
  co_return plan;
}

Task<Result<mcp::LoginRecord>> authorize_in_browser(const state::Workspace& workspace,
                                                    const LoginTarget& target, LoginPlan plan,
                                                    bool opens_browser) {
  auto& [server, login] = plan;
  // Alone, it would take the place of the server's default scopes.
  const bool asks_offline = server.offers_offline_access && !login.scope.empty();
  const std::string scope = mcp::scope_union(login.scope, asks_offline ? "offline_access" : "");
  auto port = mcp::open_callback_port(target.callback_port);
  if (!port) co_return std::unexpected(port.error());
  auto client = co_await mcp::obtain_client(server, target.client, port->redirect_uri, scope);
  if (!client) co_return std::unexpected(client.error());
  login.client = std::move(*client);

  const std::string state = random_hex(16);
  const std::string verifier = random_hex(32);
  WebUrl page = server.authorization_endpoint;
  page.target += page.target.contains('?') ? '&' : '?';
  page.target += mcp::encode_form({{"response_type", "code"},
                                   {"client_id", login.client.id},
                                   {"redirect_uri", port->redirect_uri},
                                   {"scope", scope},
                                   {"state", state},
                                   {"code_challenge", mcp::pkce_challenge(verifier)},
                                   {"code_challenge_method", "S256"},
                                   {"resource", login.resource}});
  warn(format("to log in, open this in a browser on this machine:\n{}", page.text()));
  if (opens_browser) {
    const Result<> opened = mcp::open_browser(page, environment_avoiding(workspace.project.root));
    if (!opened) warn(opened.error().message);
  }

  auto wait = mcp::await_callback(std::move(port->listener), state, [] {
    warn("ignored an answer whose state is not this login's");
  });
  auto answer = co_await within(browser_timeout, std::move(wait));
  if (!answer) co_return fail("the browser did not come back within {}", describe(browser_timeout));
  const auto code = mcp::authorization_code(std::move(*answer), server);
  if (!code) co_return std::unexpected(code.error());
  const mcp::OAuthForm grant{{"grant_type", "authorization_code"},
                             {"code", *code},
                             {"code_verifier", verifier},
                             {"redirect_uri", port->redirect_uri}};
  auto granted = co_await mcp::request_tokens(login, grant);
  if (!granted) co_return fail("{}", granted.error().message);
  co_return std::move(*granted);
}

Task<Result<>> log_in(const state::Workspace& workspace, LoginTarget target, bool opens_browser) {
  const std::string key = target.url.text();
  const auto before = workspace.store.login(key);
  if (!before) co_return std::unexpected(before.error());
  const mcp::LoginRecord earlier = mcp::parse_login(*before);
  auto plan = co_await plan_login(target, earlier);
  if (!plan) co_return std::unexpected(plan.error());
  const auto login = co_await authorize_in_browser(workspace, target, *plan, opens_browser);
  if (!login) co_return std::unexpected(login.error());
  const auto lock = co_await mcp::LoginLock::take(workspace.folders.state, key);
  if (!lock) co_return std::unexpected(lock.error());
  co_return workspace.store.save_login(key, mcp::login_json(*login));
}

// Under the lock, or a refresh that is under way would bring the login back.
Task<Result<>> log_out(const state::Workspace& workspace, std::string key) {
  const auto lock = co_await mcp::LoginLock::take(workspace.folders.state, key);
  if (!lock) co_return std::unexpected(lock.error());
  co_return workspace.store.save_login(key, std::nullopt);
}

}  // namespace

Result<int> login_command(const CommonOptions& common, const LoginOptions& options) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  const state::Workspace& workspace = (*policy)->workspace();
  auto server = find_login_server(*(*policy)->loaded(), options.server);
  TOOLGATE_CHECK(server);
  auto url = expanded_login_url(server->url);
  TOOLGATE_CHECK(url);
  const std::string shown = visible(options.server);
  if (options.logout) {
    TOOLGATE_CHECK(run_to_end(log_out(workspace, url->text())));
    print(format("logged out of {}", shown));
    return 0;
  }
  auto target = login_target(*server, std::move(*url));
  TOOLGATE_CHECK(target);
  const Result<> done = run_to_end(log_in(workspace, std::move(*target), !options.no_browser));
  if (!done) {
    warn(format("cannot log in to {}: {}", shown, done.error().message));
    return 1;
  }
  print(format("logged in to {}", shown));
  return 0;
}

}  // namespace toolgate::cli
