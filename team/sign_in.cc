#include "team/sign_in.h"

#include <ctime>

#include "base/text.h"
#include "gate/servers/login_target.h"

namespace toolgate::team {
namespace {

constexpr std::string_view person_cookie = "toolgate";
constexpr std::int64_t trip_seconds = 600;
constexpr std::int64_t longest_sign_in_seconds = std::int64_t{12} * 3600;
constexpr std::size_t max_cookie_bytes = 3500;  // With the other fields, what nginx takes.

// One for each trip, so that tabs do not get in each other's way.
std::string trip_cookie(std::string_view state) {
  return format("toolgate-{}", percent_encode(state.substr(0, 8)));
}

std::string text_of(Json value) {
  return value.text();
}

}  // namespace

std::optional<SignedIn> SignIn::of(const mcp::HttpVisit& visit) const {
  const std::string text = cookie(visit, person_cookie);
  const Json kept = Json::trusted(text);
  if (kept["name"].is_missing()) return std::nullopt;
  return SignedIn{{text_of(kept["name"]), mapped(kept["groups"].elements(), text_of)},
                  kept["expires"].integer().value_or(0)};
}

void SignIn::sign_out(mcp::HttpVisit& visit) const {
  std::ignore = set_cookie(visit, person_cookie, "{}", 0);
}

Task<Result<std::string>> SignIn::begin(mcp::HttpVisit& visit, std::string server) {
  const mcp::NamedUrl issuer{settings_.issuer, Locality::loopback};
  auto provider = co_await mcp::discover_issuer(issuer, "");
  if (!provider) co_return std::unexpected(provider.error());
  if (settings_.client_id.empty() && provider->registration_endpoint.text.empty()) {
    co_return fail(
        "the page has no client at the provider. Register one there that returns to {}callback, "
        "and "
        "make it gateway.client_id",
        people_.page_url());
  }
  provider->offers_offline_access = false;
  mcp::LoginPlan plan{.server = *provider};
  plan.login.scope = mcp::scope_union("openid", join(settings_.scopes, " "));
  plan.login.resource = settings_.url;
  plan.login.issuer = issuer.text;
  plan.login.token_endpoint = provider->token_endpoint;
  const auto client =
      registered_.value_or(mcp::OAuthClient{settings_.client_id, settings_.client_secret});
  const auto begun = co_await mcp::begin_login(plan, client, people_.page_url() + "callback");
  if (!begun) co_return std::unexpected(begun.error());
  registered_ = begun->pending.login.client;
  JsonObject trip;
  trip.string("server", server);
  co_return leave_for(visit, *begun, std::move(trip));
}

Task<Result<std::string>> SignIn::begin_login(mcp::HttpVisit& visit, Person person,
                                              std::string server) {
  const ServerSettings* settings = people_.common().policy()->settings().server(server);
  if (settings == nullptr || !settings->oauth.per_user)
    co_return fail("no server {} has a login for each person", visible(cut(server, 100)));
  const auto target = gate::login_target(*settings);
  if (!target) co_return std::unexpected(target.error());
  const state::LoginName name{target->url.text(), person.name};
  const auto plan = co_await gate::plan_login(people_.common().stores().logins, name, *target);
  if (!plan) co_return std::unexpected(plan.error());
  const auto begun =
      co_await mcp::begin_login(*plan, target->client, people_.page_url() + "callback");
  if (!begun) co_return std::unexpected(begun.error());
  JsonObject trip;
  trip.string("url", name.url).string("person", name.person);
  co_return leave_for(visit, *begun, std::move(trip));
}

Result<std::string> SignIn::leave_for(mcp::HttpVisit& visit, const mcp::BegunLogin& begun,
                                      JsonObject trip) const {
  trip.raw("pending", begun.pending.json());
  TOOLGATE_CHECK(set_cookie(visit, trip_cookie(begun.pending.state), trip.take(), trip_seconds));
  return begun.page.text();
}

Task<Result<std::string>> SignIn::finish(mcp::HttpVisit& visit) {
  mcp::OAuthForm answer = mcp::decode_form(visit.query()).value_or(mcp::OAuthForm());
  const std::string name = trip_cookie(answer["state"]);
  const std::string text = cookie(visit, name);
  const Json trip = Json::trusted(text);
  const auto pending = mcp::PendingLogin::from(trip["pending"]);
  const state::LoginName login{text_of(trip["url"]), text_of(trip["person"])};
  if (pending.state.empty() || pending.state != answer["state"] ||
      (!login.url.empty() && of(visit).value_or(SignedIn()).person.name != login.person))
    co_return fail("this was not begun in this browser, or took too long");
  std::ignore = set_cookie(visit, name, "{}", 0);
  const auto granted = co_await mcp::finish_login(pending, answer);
  if (!granted) co_return std::unexpected(granted.error());

  if (!login.url.empty()) {
    const std::optional<std::string> record = mcp::login_json(*granted);
    const Result<> saved =
        co_await gate::replace_login(people_.common().stores().logins, login, record);
    if (!saved) co_return std::unexpected(saved.error());
    co_return "/#logins";
  }
  const auto bearer = co_await tokens_.check(granted->access_token);
  if (!bearer) co_return fail("{}", bearer.error().text);
  JsonObject person;
  person.string("name", bearer->name).raw("groups", json_string_array(bearer->groups));
  if (!set_cookie(visit, person_cookie, person.take(),
                  std::min(bearer->expires - std::time(nullptr), longest_sign_in_seconds)))
    co_return fail("the token lists more groups than a cookie holds; have the provider send fewer");
  const std::string server = text_of(trip["server"]);
  co_return server.empty() ? "/" : "/login/" + percent_encode(server);
}

// With the prefix, no other host of the same domain can set one.
std::string SignIn::cookie_name(std::string_view name) const {
  return format("{}{}", settings_.url.starts_with("https:") ? "__Host-" : "", name);
}

Result<> SignIn::set_cookie(mcp::HttpVisit& visit, std::string_view name, std::string_view text,
                            std::int64_t seconds) const {
  const std::string sealed =
      key_.seal(Json::trusted(text).with("expires", std::to_string(std::time(nullptr) + seconds)),
                format("{} {} {}", settings_.issuer, settings_.url, name));
  if (sealed.size() > max_cookie_bytes) return fail("what it must keep is too long for a cookie");
  visit.answer.fields.emplace_back(
      "Set-Cookie", format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", cookie_name(name),
                           sealed, seconds, settings_.url.starts_with("https:") ? "; Secure" : ""));
  return {};
}

std::string SignIn::cookie(const mcp::HttpVisit& visit, std::string_view name) const {
  const std::string start = cookie_name(name) + '=';
  const std::string field = visit.head.find("Cookie").value_or("");
  for (std::string_view pair : split(field, ';')) {
    pair = without_spaces_around(pair);
    if (!pair.starts_with(start)) continue;
    const auto text = key_.unseal(pair.substr(start.size()),
                                  format("{} {} {}", settings_.issuer, settings_.url, name));
    if (text && Json::trusted(*text)["expires"].integer() > std::time(nullptr)) return *text;
  }
  return "{}";
}

}  // namespace toolgate::team
