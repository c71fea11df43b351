#include "gate/servers/stored_login.h"

#include "base/async/workers.h"
#include "base/text.h"
#include "gate/broker_credentials.h"
#include "mcp/oauth/issuer_requests.h"

namespace toolgate::gate {
namespace {

// In milliseconds. Each refresh is a commit, which makes gates retry the server: without a pause,
// one that refuses every token would keep them refreshing for ever.
constexpr std::int64_t refresh_pause = 10'000;

enum class RefreshCause : std::uint8_t { expiry, refusal };

std::string way_to_log_in(const Gate& gate, const ServerSettings& server) {
  if (server.oauth.per_user && !gate.page_url().empty())
    return format("the user can log in at {}login/{}", gate.page_url(),
                  percent_encode(server.name));
  const state::WorkspaceOptions& options = gate.workspace().options;
  const bool is_wrapped = options.wrapped && !options.wrapped->url.empty();
  // Otherwise the command finds the rest in the agent's entry.
  const bool is_all_in_url = is_wrapped && server.oauth == OAuthSettings() &&
                             server.url.find_first_of("?$") == std::string::npos;
  std::vector<std::string> words{"toolgate", "login", is_all_in_url ? server.url : server.name};
  if (!options.policy.empty()) words.insert(words.end(), {"--policy", options.policy});
  if (!options.project.empty()) words.insert(words.end(), {"--project", options.project});
  if (!options.agent.empty()) words.insert(words.end(), {"--agent", options.agent});
  return format("run `{}`", shell_words(words));
}

class StoredLogin final : public mcp::Authorizer {
 public:
  StoredLogin(Gate& gate, const ServerSettings& server, const WebUrl& url,
              std::shared_ptr<bool> is_lacking)
      : gate_(gate),
        is_lacking_(std::move(is_lacking)),
        name_{url.text(), server.oauth.per_user ? gate.person().name : ""},
        home_(home_of_server(server.name)),
        way_to_log_in_(way_to_log_in(gate, server)),
        has_own_scopes_(!server.oauth.scopes.empty()) {}

  Task<std::string> authorization() override {
    if (const std::uint64_t version = gate_.store_version(); read_at_ != version) {
      const Result<> read = co_await reread();
      if (read) read_at_ = version;
    }
    const std::int64_t now = mcp::login_clock();
    if (login_.refresh_at != 0 && now >= login_.refresh_at && now >= next_try_ &&
        !login_.refresh_token.empty()) {
      // On failure the old token may still do. If not, `renew` says why.
      std::ignore = co_await shared_refresh(header(), RefreshCause::expiry);
    }
    if (has_other_than(refused_)) *is_lacking_ = false;
    co_return header();
  }

  Task<> settle() override {
    while (is_refreshing_) co_await refreshed_.changed();
  }

  Task<Result<>> renew(HttpHead refusal, std::string used) override {
    const mcp::BearerChallenge challenge = mcp::bearer_challenge(refusal);
    const bool lacks_scope = challenge.error == "insufficient_scope";
    if (refusal.status == 403 && !lacks_scope) co_return fail("it refused with the status 403");
    const Result<> read = co_await reread();
    if (!read) co_return read;
    if (has_other_than(used)) co_return Result<>();

    Result<> outcome = ask_for_login(used.empty() ? "it needs a login" : "its login has ended");
    if (lacks_scope) {
      outcome = ask_for_login(challenge.scope.empty() ? "it needs a wider scope"
                                                      : format("it needs the scope {}",
                                                               mcp::server_says(challenge.scope)));
    } else if (!login_.refresh_token.empty()) {
      outcome = co_await shared_refresh(used, RefreshCause::refusal);
      if (outcome) co_return outcome;
    }
    refused_ = used;
    *is_lacking_ = true;
    const std::string wanted = lacks_scope || !has_own_scopes_ ? challenge.scope : "";
    const Result<> noted = co_await remember(wanted, challenge.resource_metadata);
    if (!noted) co_return fail("{} ({})", outcome.error().message, noted.error().message);
    co_return outcome;
  }

 private:
  std::string header() const {
    return login_.access_token.empty() ? "" : "Bearer " + login_.access_token;
  }

  bool has_other_than(const std::string& used) const {
    return !login_.access_token.empty() && header() != used;
  }

  Result<> ask_for_login(std::string_view why) const { return fail("{}; {}", why, way_to_log_in_); }

  void adopt(mcp::LoginRecord login) {
    login_ = std::move(login);
    gate_.secrets().learn(login_.access_token, home_);
    gate_.secrets().learn(login_.refresh_token);
    gate_.secrets().learn(login_.client.secret);
  }

  Task<Result<>> reread() {
    const std::uint64_t saves = saves_;
    const auto reading = off_loop(
        Chore::store, [&store = gate_.stores().logins, name = name_] { return store.login(name); });
    const Result<std::string> text = co_await reading;
    if (!text) co_return std::unexpected(text.error());
    // What was saved meanwhile is newer than what was read.
    if (saves == saves_) adopt(mcp::parse_login(*text));
    co_return Result<>();
  }

  Future<Result<>> save() {
    ++saves_;
    return off_loop(Chore::store,
                    [&store = gate_.stores().logins, name = name_, text = mcp::login_json(login_)] {
                      return store.save_login(name, text);
                    });
  }

  // For the next login. It commits only news, since a commit brings the same refusal again.
  Task<Result<>> remember(std::string scope, std::string resource_metadata) {
    const auto is_news = [&] {
      return mcp::scope_union(login_.scope, scope) != login_.scope ||
             (login_.resource_metadata.empty() && !resource_metadata.empty());
    };
    if (!is_news()) co_return Result<>();
    const auto lock = co_await state::lock_login(gate_.stores().logins, name_);
    if (!lock) co_return std::unexpected(lock.error());
    const Result<> read = co_await reread();
    if (!read || !is_news()) co_return read;
    login_.scope = mcp::scope_union(login_.scope, scope);
    if (!resource_metadata.empty()) login_.resource_metadata = resource_metadata;
    co_return co_await save();
  }

  // One refresh serves all who wait. It is a task of its own, since a rotated token would be lost
  // if it were cancelled with a request.
  Task<Result<>> shared_refresh(std::string used, RefreshCause cause) {
    if (!is_refreshing_) {
      is_refreshing_ = true;
      tasks_.start(refresh_and_tell(std::move(used), cause));
    }
    if (is_refreshing_) co_await refreshed_.changed();
    co_return last_refresh_;
  }

  Task<> refresh_and_tell(std::string used, RefreshCause cause) {
    last_refresh_ = co_await refresh(std::move(used), cause);
    next_try_ = last_refresh_ ? 0 : mcp::login_clock() + refresh_pause;
    is_refreshing_ = false;
    refreshed_.notify();
  }

  Task<Result<>> refresh(std::string used, RefreshCause cause) {
    const auto lock = co_await state::lock_login(gate_.stores().logins, name_);
    if (!lock) co_return std::unexpected(lock.error());
    // Another gate may have spent the refresh token, and a second use can end the whole login.
    const Result<> read = co_await reread();
    if (!read || has_other_than(used)) co_return read;
    if (login_.refresh_token.empty()) co_return ask_for_login("its login has ended");
    const bool was_refused = cause == RefreshCause::refusal;
    if (was_refused && std::abs(mcp::login_clock() - login_.refused_at) < refresh_pause)
      co_return ask_for_login("it refuses even a fresh token");

    mcp::OAuthForm grant;
    grant["grant_type"] = "refresh_token";
    grant["refresh_token"] = login_.refresh_token;
    auto renewed = co_await mcp::request_tokens(login_, grant);
    if (renewed) {
      if (was_refused) renewed->refused_at = mcp::login_clock();
      adopt(std::move(*renewed));
      co_return co_await save();
    }
    const mcp::TokenProblem& problem = renewed.error();
    if (!problem.is_final) {
      co_return fail("its token cannot be refreshed: {}; if that lasts, {}", problem.message,
                     way_to_log_in_);
    }
    login_.refresh_token.clear();
    std::ignore = co_await save();  // At worst it is tried once more.
    co_return ask_for_login(format("its login has ended, since {}", problem.message));
  }

  Gate& gate_;
  std::shared_ptr<bool> is_lacking_;
  std::string refused_;  // The header with which it was.
  state::LoginName name_;
  std::string home_;
  std::string way_to_log_in_;
  bool has_own_scopes_;
  mcp::LoginRecord login_;
  std::optional<std::uint64_t> read_at_;  // The store's version when it was last read.
  std::uint64_t saves_ = 0;
  std::int64_t next_try_ = 0;
  bool is_refreshing_ = false;
  Result<> last_refresh_;
  Condition refreshed_;
  TaskSet tasks_;
};

}  // namespace

std::unique_ptr<mcp::Authorizer> stored_login(Gate& gate, const ServerSettings& server,
                                              const WebUrl& url, std::shared_ptr<bool> is_lacking) {
  return std::make_unique<StoredLogin>(gate, server, url, std::move(is_lacking));
}

}  // namespace toolgate::gate
