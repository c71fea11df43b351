#include "agents/wiring/entry_login.h"

#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::pair<std::string_view, std::string_view> login_spellings[] = {
    {"client_id", "clientId client_id CLIENT_ID oauthClientId"},
    {"client_secret", "clientSecret client_secret CLIENT_SECRET"},
    {"scopes", "scopes scope"},
    {"callback_port", "callbackPort callback_port"},
    {"redirect_uri", "redirectUri callback_url"}};

std::string login_value(Json value) {
  if (value.is_array()) return join(json_strings(value), " ");
  return value.integer() ? std::string(value.raw()) : value.text();
}

}  // namespace

Result<std::map<std::string, std::string>> login_of_entry(const ConfiguredServer& server) {
  const Json entry = Json::trusted(server.entry);
  const std::string_view client = server.client->name;
  const std::string provider = entry["authProviderType"].string().value_or("dynamic_discovery");
  if (provider != "dynamic_discovery" || entry["oidc"].boolean() == true) {
    return fail(
        "{} signs in to it with a cloud account's credentials, and the gate never reads another "
        "program's; put a token in a header to wrap it",
        client);
  }
  if (!entry["headersHelper"].is_missing()) {
    return fail(
        "its `headersHelper` is a command that {} runs outside any sandbox, by its own rules of "
        "trust; put the token in a variable and a header to wrap it",
        client);
  }
  std::map<std::string, std::string> login;
  for (const auto& [key, spellings] : login_spellings) {
    for (const std::string_view spelling : split(spellings, ' ')) {
      for (const Json table : {entry, entry["auth"], entry["oauth"]}) {
        if (std::string value = login_value(table[spelling]); !value.empty())
          login[std::string(key)] = std::move(value);
      }
    }
  }
  // It was registered with the address to which that client has the browser return.
  if (login.contains("client_id") && !server.client->redirect_uri.empty())
    login.try_emplace("redirect_uri", server.client->redirect_uri);
  return login;
}

}  // namespace toolgate::agents
