#include "mcp/oauth/login_record.h"

#include <cerrno>

#include "base/named.h"

namespace toolgate::mcp {
namespace {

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
  each_login_text(login,
                  [&](std::string_view key, std::string& value) { value = json[key].text(); });
  login.token_endpoint.named_from =
      stored_localities.find(json["named_from"].text()).value_or(Locality::is_public);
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

}  // namespace toolgate::mcp
