// toolgate login: gets a remote server's tokens through the user's browser, or forgets them.
#include "cli/login.h"

#include <algorithm>

#include "base/async/event_loop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/wrapped_entries.h"
#include "gate/servers/login_target.h"
#include "mcp/oauth/browser.h"

namespace toolgate::cli {
namespace {

// A URL takes the settings of the policy's server that has it, if there is one.
Result<ServerSettings> find_login_server(const state::LivePolicy& policy, const std::string& word) {
  const auto& servers = policy.loaded()->settings().servers;
  const auto named = std::ranges::find(servers, word, &ServerSettings::name);
  if (named != servers.end() && named->is_remote()) return *named;
  if (const auto entry = wrapped_remote_named(word, policy.workspace()))
    return remote_settings(*entry, policy.workspace());
  if (named != servers.end()) return fail("the server {} has no url, so it has no login", word);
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

}  // namespace

Result<> log_in_from_terminal(const ServerSettings& server, const state::LoginStore& store,
                              const state::Workspace& workspace, OpensBrowser opens) {
  auto target = gate::login_target(server);
  TOOLGATE_CHECK(target);
  return run_to_end(gate::log_in(store, std::move(*target), [&](const WebUrl& page) {
    warn(format("to log in, open this in a browser on this machine:\n{}", page.text()));
    if (opens == OpensBrowser::no) return;
    const Result<> opened = mcp::open_browser(page, environment_avoiding(workspace.project.root));
    if (!opened) warn(opened.error().message);
  }));
}

Result<int> login_command(const CommonOptions& common, const LoginOptions& options) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  const state::Workspace& workspace = (*policy)->workspace();
  const auto chosen = choose_stores(common, workspace, NeedsKey::yes);
  TOOLGATE_CHECK(chosen);
  auto server = find_login_server(**policy, options.server);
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
  TOOLGATE_CHECK(gate::login_target(*server));
  const Result<> done = log_in_from_terminal(*server, chosen->stores.logins, workspace,
                                             static_cast<OpensBrowser>(!options.no_browser));
  if (!done) {
    warn(format("cannot log in to {}: {}", shown, done.error().message));
    return 1;
  }
  print(format("logged in to {}", shown));
  return 0;
}

}  // namespace toolgate::cli
