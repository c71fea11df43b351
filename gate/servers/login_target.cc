#include "gate/servers/login_target.h"

#include "base/async/workers.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/oauth/browser.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {

Result<WebUrl> expanded_url(std::string_view text) {
  auto expanded = state::expand_variables(text, own_environment());
  TOOLGATE_CHECK(expanded);
  return WebUrl::parse(*expanded);
}

Result<mcp::LoginTarget> login_target(const ServerSettings& server) {
  auto url = expanded_url(server.url);
  TOOLGATE_CHECK(url);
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
  mcp::LoginTarget target{.url = std::move(*url),
                          .client = {.id = std::move(*id), .secret = std::move(*secret)},
                          .issuer = std::move(*issuer),
                          .scope = std::move(*scope),
                          .redirect_uri = server.oauth.redirect_uri,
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

Task<Result<mcp::LoginPlan>> plan_login(const state::LoginStore& store, state::LoginName name,
                                        mcp::LoginTarget target) {
  const auto reading = off_loop(Chore::store, [&store, name] { return store.login(name); });
  const Result<std::string> before = co_await reading;
  if (!before) co_return std::unexpected(before.error());
  const mcp::LoginRecord earlier = mcp::parse_login(*before);
  co_return co_await mcp::plan_login(target, earlier);
}

Task<Result<>> log_in(const state::LoginStore& store, mcp::LoginTarget target,
                      std::function<void(const WebUrl&)> show) {
  constexpr Duration browser_timeout = std::chrono::minutes(5);
  const state::LoginName name{target.url.text()};
  const auto plan = co_await plan_login(store, name, target);
  if (!plan) co_return std::unexpected(plan.error());
  auto port = mcp::open_callback_port(target.redirect_uri, target.callback_port);
  if (!port) co_return std::unexpected(port.error());
  const auto begun = co_await mcp::begin_login(*plan, target.client, port->redirect_uri);
  if (!begun) co_return std::unexpected(begun.error());
  show(begun->page);

  auto wait = mcp::await_callback(std::move(*port), begun->pending.state, [] {
    log_line("ignored an answer whose state is not this login's");
  });
  const auto answer = co_await within(browser_timeout, std::move(wait));
  if (!answer) co_return fail("the browser did not come back within {}", describe(browser_timeout));
  const auto login = co_await mcp::finish_login(begun->pending, *answer);
  if (!login) co_return std::unexpected(login.error());
  const std::optional<std::string> text = mcp::login_json(*login);
  co_return co_await replace_login(store, name, text);
}

Task<Result<>> replace_login(const state::LoginStore& store, state::LoginName name,
                             std::optional<std::string> login) {
  const auto lock = co_await state::lock_login(store, name);
  if (!lock) co_return std::unexpected(lock.error());
  const auto saving =
      off_loop(Chore::store, [&store, name, login] { return store.save_login(name, login); });
  co_return co_await saving;
}

}  // namespace toolgate::gate
