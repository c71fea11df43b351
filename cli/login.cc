// toolgate login: gets a remote server's tokens through the user's browser, or forgets them.
#include <algorithm>

#include "base/async/event_loop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "gate/servers/login_target.h"
#include "mcp/oauth/browser.h"

namespace toolgate::cli {
namespace {

constexpr Duration browser_timeout = std::chrono::minutes(5);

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
  const auto url = gate::expanded_url(word);
  TOOLGATE_CHECK(url);
  for (const ServerSettings& server : servers) {
    if (const auto own = gate::expanded_url(server.url); own && own->text() == url->text())
      return server;
  }
  return ServerSettings{.url = word};
}

Task<Result<>> log_in(const state::LoginStore& store, mcp::LoginTarget target,
                      std::optional<Environment> for_browser) {
  const state::LoginName name{target.url.text()};
  const auto plan = co_await gate::plan_login(store, name, target);
  if (!plan) co_return std::unexpected(plan.error());
  auto port = mcp::open_callback_port(target.callback_port);
  if (!port) co_return std::unexpected(port.error());
  const auto begun = co_await mcp::begin_login(*plan, target.client, port->redirect_uri);
  if (!begun) co_return std::unexpected(begun.error());
  warn(format("to log in, open this in a browser on this machine:\n{}", begun->page.text()));
  if (for_browser) {
    const Result<> opened = mcp::open_browser(begun->page, *for_browser);
    if (!opened) warn(opened.error().message);
  }

  auto wait = mcp::await_callback(std::move(port->listener), begun->pending.state, [] {
    warn("ignored an answer whose state is not this login's");
  });
  const auto answer = co_await within(browser_timeout, std::move(wait));
  if (!answer) co_return fail("the browser did not come back within {}", describe(browser_timeout));
  const auto login = co_await mcp::finish_login(begun->pending, *answer);
  if (!login) co_return std::unexpected(login.error());
  const std::optional<std::string> text = mcp::login_json(*login);
  co_return co_await gate::replace_login(store, name, text);
}

}  // namespace

Result<int> login_command(const CommonOptions& common, const LoginOptions& options) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  const state::Workspace& workspace = (*policy)->workspace();
  const auto chosen = choose_stores(common, workspace, NeedsKey::yes);
  TOOLGATE_CHECK(chosen);
  auto server = find_login_server(*(*policy)->loaded(), options.server);
  TOOLGATE_CHECK(server);
  const std::string shown = visible(options.server);
  if (options.logout) {
    const auto url = gate::expanded_url(server->url);
    TOOLGATE_CHECK(url);
    TOOLGATE_CHECK(run_to_end(gate::replace_login(chosen->stores.logins, {url->text()}, {})));
    print(format("logged out of {}", shown));
    return 0;
  }
  if (server->oauth.per_user && chosen->team)
    return fail("{} has oauth.per_user, so each person logs in on the gateway's page", shown);
  auto target = gate::login_target(*server);
  TOOLGATE_CHECK(target);
  const Result<> done = run_to_end(
      log_in(chosen->stores.logins, std::move(*target),
             options.no_browser ? std::nullopt
                                : std::optional(environment_avoiding(workspace.project.root))));
  if (!done) {
    warn(format("cannot log in to {}: {}", shown, done.error().message));
    return 1;
  }
  print(format("logged in to {}", shown));
  return 0;
}

}  // namespace toolgate::cli
