#include "team/site.h"

#include "base/async/workers.h"
#include "base/text.h"
#include "gate/servers/login_target.h"
#include "mcp/http_server.h"
#include "state/audit/audit_reader.h"

namespace toolgate::team {
namespace {

constexpr std::string_view page_html =
#include <page/page.html.inc>
    ;
constexpr std::string_view page_style =
#include <page/page.css.inc>
    ;
constexpr std::string_view page_script =
#include <page/page.js.inc>
    ;

constexpr std::string_view login_path = "/login/";
constexpr std::string_view json_type = "application/json";
constexpr std::size_t calls_per_search = 100;

void add_page_fields(HttpHead& answer) {
  answer.set("Content-Security-Policy",
             "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
             "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  answer.set("Cross-Origin-Opener-Policy", "same-origin");
  answer.set("Cross-Origin-Resource-Policy", "same-origin");
  answer.set("X-Content-Type-Options", "nosniff");
  answer.set("Referrer-Policy", "same-origin");
  answer.set("Cache-Control", "no-store");
}

Task<bool> reply_with_problem(mcp::HttpVisit& visit, int status, std::string_view text) {
  return visit.reply(status, json_type, JsonObject().string("error", text).take());
}

std::string grant_json(const state::StoredGrant& stored) {
  const Grant& grant = stored.grant;
  JsonObject object;
  object.string("id", stored.id).string("created", stored.created);
  object.string("kind", name_of(grant.kind)).string("identity", visible(grant.identity));
  return object.string("target", visible(grant.target) + (grant.includes_below ? "/**" : ""))
      .take();
}

std::string call_json(const std::string& text) {
  const Json call = Json::trusted(text);
  JsonObject object;
  for (const std::string_view key :
       {"time", "user", "identity", "verdict", "approval", "approver", "outcome"})
    object.string(key, visible(call[key].text()));
  object.string("detail", visible_lines(call["detail"].text()));
  return object.string("arguments", visible(cut(call["arguments"].raw(), 4000))).take();
}

}  // namespace

Task<bool> Site::serve(mcp::HttpVisit& visit) {
  const std::string path = visit.path();
  if (path == metadata_path || path == format("{}{}", metadata_path, mcp::endpoint_path))
    return visit.reply(200, json_type, metadata());
  add_page_fields(visit.answer);
  if (path == "/") return visit.reply(200, "text/html; charset=utf-8", page_html);
  if (path == "/page.css") return visit.reply(200, "text/css; charset=utf-8", page_style);
  if (path == "/page.js") return visit.reply(200, "text/javascript; charset=utf-8", page_script);
  if (path == "/sign-in") return travel(visit, sign_in_.begin(visit, ""));
  if (path == "/callback") return travel(visit, sign_in_.finish(visit));

  std::optional<SignedIn> viewer = sign_in_.of(visit);
  if (path.starts_with(login_path)) {
    std::string server = percent_decode(path.substr(login_path.size()));
    return travel(visit, viewer ? sign_in_.begin_login(visit, viewer->person, std::move(server))
                                : sign_in_.begin(visit, std::move(server)));
  }
  if (!path.starts_with("/api/")) return visit.reply(404, "text/plain", "There is no such page.\n");
  if (!viewer) return reply_with_problem(visit, 401, "sign in first");
  return serve_data(visit, std::move(*viewer));
}

Task<bool> Site::travel(mcp::HttpVisit& visit, Task<Result<std::string>> trip) {
  const Result<std::string> next = co_await trip;
  if (next) visit.answer.set("Location", *next);
  const std::string text = next ? ""
                                : format("That did not work: {}.\nStart again at {}\n",
                                         next.error().message, people_.page_url());
  const int status = next ? 303 : 400;
  co_return co_await visit.reply(status, "text/plain; charset=utf-8", text);
}

Task<bool> Site::serve_data(mcp::HttpVisit& visit, SignedIn viewer) {
  const std::string path = visit.path();
  if (path == "/api/prompts" && visit.head.method == "GET") {
    const Result<> opened = co_await prompts_.open();
    if (opened) co_return co_await prompts_.stream(visit, std::move(viewer));
    co_return co_await reply_with_problem(visit, 503, opened.error().message);
  }
  // A browser sends the cookie from any page of the same domain, but tells which.
  if (visit.head.method != "POST" || visit.head.media_type() != json_type ||
      visit.head.find("Origin").value_or("") + '/' != people_.page_url())
    co_return co_await reply_with_problem(visit, 403, "only the gateway's own page may ask that");

  const Json request = Json::parse(visit.body).value_or(Json());
  Answer answer = fail("there is no such request");
  if (path == "/api/me") answer = co_await describe(viewer.person);
  if (path == "/api/answer") answer = co_await answer_prompt(viewer.person, request);
  if (path == "/api/revoke") answer = co_await revoke(viewer.person, request);
  if (path == "/api/log-out") answer = co_await log_out(viewer.person, request);
  if (path == "/api/trail") answer = co_await search(viewer.person, request);
  if (path == "/api/sign-out") {
    sign_in_.sign_out(visit);
    answer = "{}";
  }
  if (answer) co_return co_await visit.reply(200, json_type, *answer);
  co_return co_await reply_with_problem(visit, 409, answer.error().message);
}

Task<Site::Answer> Site::describe(Person person) {
  const gate::Gate& gate = people_.common();
  std::map<std::string, state::LoginName> logins;
  for (const ServerSettings& server : gate.policy()->settings().servers) {
    if (const auto url = gate::expanded_url(server.url); url && server.oauth.per_user)
      logins[server.name] = {url->text(), person.name};
  }
  const bool is_auditor = person.is_among(settings_.auditors);
  const auto reading = off_loop(Chore::store, [&gate, person, logins, is_auditor]() -> Answer {
    const auto grants = gate.stores().grants.grants({gate.workspace().project.key, person.name});
    TOOLGATE_CHECK(grants);
    std::vector<std::string> servers;
    for (const auto& [server, name] : logins) {
      const auto login = gate.stores().logins.login(name);
      TOOLGATE_CHECK(login);
      const bool is_in = !mcp::parse_login(*login).access_token.empty();
      servers.push_back(JsonObject().string("server", server).boolean("logged_in", is_in).take());
    }
    JsonObject object;
    object.string("name", person.name).boolean("auditor", is_auditor);
    object.raw("grants", json_array(mapped(*grants, grant_json)));
    return object.raw("logins", json_array(servers)).take();
  });
  co_return co_await reading;
}

Task<Site::Answer> Site::answer_prompt(Person person, Json request) {
  const Result<> opened = co_await prompts_.open();
  if (!opened) co_return std::unexpected(opened.error());
  const auto text = [&](std::string_view key) { return request[key].text(); };
  const auto goes =
      prompts_.answer(person, text("id"), text("decision"), visible_lines(text("note")));
  if (!goes) co_return std::unexpected(goes.error());
  co_return JsonObject()
      .boolean("waiting", *goes == state::Approver::AnswerGoes::to_waiting_call)
      .take();
}

Task<Site::Answer> Site::revoke(Person person, Json request) {
  const auto revoking = off_loop(
      Chore::store, [&gate = people_.common(), person, id = request["id"].text()]() -> Answer {
        const state::GrantStore& store = gate.stores().grants;
        const std::string& project = gate.workspace().project.key;
        const auto own = store.grants({project, person.name});
        TOOLGATE_CHECK(own);
        if (std::ranges::count(*own, id, &state::StoredGrant::id) == 0)
          return fail("you have no such grant");
        TOOLGATE_CHECK(store.revoke_grants(project, {id}));
        return "{}";
      });
  co_return co_await revoking;
}

Task<Site::Answer> Site::log_out(Person person, Json request) {
  const gate::Gate& gate = people_.common();
  const ServerSettings* server = gate.policy()->settings().server(request["server"].text());
  const auto url = gate::expanded_url(server != nullptr ? server->url : "");
  if (!url) co_return fail("there is no such server");
  Task<Result<>> forgetting =
      gate::replace_login(gate.stores().logins, {url->text(), person.name}, {});
  const Result<> forgotten = co_await forgetting;
  co_return forgotten ? Answer("{}") : std::unexpected(forgotten.error());
}

Task<Site::Answer> Site::search(Person person, Json request) {
  state::TrailSearch sought{.latest = calls_per_search};
  if (request["everybody"].boolean() != true || !person.is_among(settings_.auditors))
    sought.person = person.name;
  const std::string words = ascii_lower(visible(cut(request["words"].text(), 1000)));
  for (const std::string_view word : split(words, ' ')) {
    if (!word.empty()) sought.words.emplace_back(word);
  }
  // One at a time, so that searches leave workers for calls.
  const auto searching = off_loop(
      Chore::files,
      [&gate = people_.common(), sought]() -> Answer {
        const auto calls = state::AuditReader(gate.stores().read_trail()).search(sought);
        TOOLGATE_CHECK(calls);
        return json_array(mapped(*calls, call_json));
      },
      this);
  co_return co_await searching;
}

std::string Site::metadata() const {
  JsonObject object;
  object.string("resource", settings_.url).string("resource_name", "toolgate");
  object.raw("authorization_servers", json_string_array({settings_.issuer}));
  if (!settings_.scopes.empty())
    object.raw("scopes_supported", json_string_array(settings_.scopes));
  return object.raw("bearer_methods_supported", R"(["header"])").take();
}

}  // namespace toolgate::team
