#include "mcp/oauth/login_record.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/digest.h"
#include "base/named.h"
#include "base/os/files.h"

namespace toolgate::mcp {
namespace {

// Longer than the request that its holder may be waiting for.
constexpr Duration login_lock_timeout = std::chrono::seconds(45);
constexpr Duration login_lock_interval = std::chrono::milliseconds(20);

constexpr Names<Locality, 3> stored_localities{{"public", "local", "loopback"}};

template <typename Record, typename Visit>
void each_login_text(Record& login, Visit visit) {
  visit("scope", login.scope);
  visit("resource_metadata", login.resource_metadata);
  visit("resource", login.resource);
  visit("issuer", login.issuer);
  visit("token_endpoint", login.token_endpoint.text);
  visit("client_id", login.client.id);
  visit("client_secret", login.client.secret);
  visit("client_method", login.client.method);
  visit("access_token", login.access_token);
  visit("refresh_token", login.refresh_token);
}

}  // namespace

std::int64_t login_clock() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Duration>(now).count();
}

LoginRecord parse_login(std::string_view text) {
  const Json json = Json::parse(text).value_or(Json());
  LoginRecord login{.refresh_at = json["refresh_at"].integer().value_or(0),
                    .refused_at = json["refused_at"].integer().value_or(0)};
  each_login_text(login, [&](std::string_view key, std::string& value) {
    value = json[key].string().value_or("");
  });
  login.token_endpoint.named_from = stored_localities.find(json["named_from"].string().value_or(""))
                                        .value_or(Locality::is_public);
  return login;
}

std::string login_json(const LoginRecord& login) {
  JsonObject json;
  each_login_text(login,
                  [&](std::string_view key, const std::string& value) { json.string(key, value); });
  json.string("named_from", stored_localities[login.token_endpoint.named_from])
      .integer("refresh_at", login.refresh_at)
      .integer("refused_at", login.refused_at);
  return json.take();
}

Task<Result<std::unique_ptr<LoginLock>>> LoginLock::take(std::string state_folder,
                                                         std::string url) {
  const std::string folder = join_path(state_folder, "login-locks");
  if (const Result<> made = make_private_folders(folder); !made)
    co_return std::unexpected(made.error());
  const std::string path = join_path(folder, sha256({url}));
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) co_return fail_errno(format("cannot open {}", path));
  const auto deadline = std::chrono::steady_clock::now() + login_lock_timeout;
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) co_return fail_errno(format("cannot lock {}", path));
    if (std::chrono::steady_clock::now() > deadline)
      co_return fail("another toolgate has been changing this login for too long");
    co_await sleep_for(login_lock_interval);
  }
  co_return std::make_unique<LoginLock>(std::move(file));
}

// Closing is not enough: a child that was forked meanwhile may hold the descriptor too.
LoginLock::~LoginLock() {
  flock(file_.get(), LOCK_UN);
}

}  // namespace toolgate::mcp
