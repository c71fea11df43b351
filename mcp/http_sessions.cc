#include "mcp/http_sessions.h"

#include <algorithm>

#include "base/digest.h"
#include "base/scope_exit.h"
#include "base/telemetry/metrics.h"
#include "mcp/eras.h"
#include "mcp/mirrored_headers.h"
#include "mcp/spans.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_http_sessions = 65'536;
constexpr std::size_t max_sessions_of_one = 1024;
constexpr Duration keep_alive_period = 15s;
// Clients seldom end their sessions. One that listened and no longer does has most likely gone.
constexpr Duration idle_after_listening = 5min;

std::string session_key(const Visitor& visitor, const std::string& id) {
  return visitor.key + '\n' + id;
}

int status_in_session(Json answer) {
  return answer["id"].type() == Json::Type::null ? 400 : 200;
}

int stateless_status(Json answer) {
  const Json error = answer["error"];
  if (error.is_missing()) return 200;
  const rpc::RpcError problem{std::string(error.raw())};
  if (problem.is(rpc::ErrorCode::method_not_found)) return 404;
  return problem.is(rpc::ErrorCode::missing_capability) ||
                 problem.is(rpc::ErrorCode::unsupported_version)
             ? 400
             : 200;
}

// MCP has the context in `_meta`, but a client that only traces its HTTP has it in a header.
void take_trace_from_header(HttpVisit& visit) {
  const auto parent = visit.head.find(traceparent_key);
  const Json message = parent ? Json::parse(visit.body).value_or(Json()) : Json();
  const Json params = message["params"];
  if (parent && params.is_object() && params["_meta"][traceparent_key].is_missing())
    visit.body = message.replacing(params, with_meta(params, traceparent_key, json_quote(*parent)));
}

}  // namespace

struct HttpSessions::Session {
  // While it exists, the session is not idle.
  auto visited() {
    ++visits;
    return ScopeExit([this] {
      --visits;
      last_visit = std::chrono::steady_clock::now();
    });
  }
  bool is_idle() const { return can_end && visits == 0; }

  Gauge::Held counted{metrics().sessions};
  HttpStreams streams;
  std::unique_ptr<Service> service;
  std::string shared_id;
  bool can_end = false;
  bool takes_empty_events = false;
  bool has_listened = false;
  bool has_come_back = false;  // After `initialize`.
  std::size_t visits = 0;
  Moment last_visit = std::chrono::steady_clock::now();
};

HttpSessions::HttpSessions(Factory factory, Replicas* replicas)
    : factory_(std::move(factory)), replicas_(replicas) {}

HttpSessions::~HttpSessions() = default;

Task<bool> HttpSessions::serve(HttpVisit& visit) {
  const bool posts = visit.head.method == "POST";
  const auto version = visit.head.find(version_header);
  const bool names_other_era = version && std::ranges::count(protocol_versions, *version) == 0;
  if (posts && visit.head.media_type() != "application/json")
    return visit.turn_away({415, "the Content-Type must be application/json"});
  take_trace_from_header(visit);
  if (visit.head.find(session_header) && !names_other_era)
    return posts ? counted(serve_in_session(visit, false)) : serve_in_session(visit, false);
  if (!posts) return visit.turn_away({405, "without a session there is only POST"});

  auto message = rpc::read_message(visit.body);
  if (!message) {
    return visit.reply_with_error(400, message.error().id,
                                  rpc_error(message.error().code, message.error().problem));
  }
  const bool has_meta = is_stateless(message->method, message->body);
  if (message->method == "initialize" && !has_meta) return counted(serve_in_session(visit, true));
  if (!has_meta && !names_other_era)
    return visit.turn_away({400, "there is no Mcp-Session-Id; send initialize first"});
  if (message->method == rpc::listen_method) return serve_statelessly(visit, std::move(*message));
  return counted(serve_statelessly(visit, std::move(*message)));
}

Task<bool> HttpSessions::counted(Task<bool> serving) {
  ++running_requests_;
  const ScopeExit leave([this] {
    if (--running_requests_ == 0) one_ended_.notify();
  });
  co_return co_await serving;
}

Task<> HttpSessions::until_answered() {
  while (running_requests_ > 0) co_await one_ended_.changed();
}

Task<> HttpSessions::shut_down() {
  while (!sessions_.empty()) close(sessions_.begin()->first);
  while (running_sessions_ > 0) co_await one_ended_.changed();
}

Task<bool> HttpSessions::serve_statelessly(HttpVisit& visit, rpc::Message message) {
  if (message.kind == rpc::MessageKind::notification) co_return co_await visit.reply(202, "", "");
  if (message.kind != rpc::MessageKind::request) {
    const HttpProblem problem{400, "the body must be one request"};
    co_return co_await visit.turn_away(problem);
  }

  const Json params = message.body;
  const Json name = params[is_task_method(message.method) ? "taskId" : "requestState"];
  const std::string parked_at =
      name.string().value_or(own_replica()).substr(0, own_replica().size());
  if (replicas_ != nullptr && parked_at != own_replica()) {
    if (const auto passed = co_await replicas_->pass_to(parked_at, visit))
      co_return passed->keeps_connection;
  }
  const auto known = sessions_.find(session_key(visit.visitor, ""));
  const Json tool = known == sessions_.end() || message.method != "tools/call"
                        ? Json()
                        : known->second->service->tool_definition(params["name"].text());
  const auto hello = read_stateless_hello(params);
  const Result<> mirrored = check_mirrored_headers(
      visit.head, message.method, params, mirrored_arguments(tool).value_or(MirroredArguments()));
  if (!mirrored || !hello) {
    const rpc::Reply error =
        mirrored ? std::unexpected(hello.error())
                 : rpc_error(rpc::ErrorCode::header_mismatch, mirrored.error().message);
    co_return co_await visit.reply_with_error(400, message.id, error);
  }
  Task<Found> finding = find(visit, "", "");
  const Found found = co_await finding;
  if (!found) co_return found.error();

  Session& session = **found;
  const auto visited = session.visited();
  session.has_come_back = true;
  // Ids mean nothing beyond one POST, and a client that leaves cancels its request.
  HttpStreams& streams = session.streams;
  rpc::Peer peer(streams, session.service->handler(), rpc::Peer::Other::client, "the agent");
  co_return co_await streams.write(streams.post_alone(visit.body, peer.receiver()), visit.client,
                                   std::move(visit.answer), stateless_status);
}

Task<bool> HttpSessions::serve_in_session(HttpVisit& visit, bool opens) {
  // With an empty one, it would find its visitor's stateless session.
  std::string id = opens ? random_hex(16) : visit.head.find(session_header).value_or("");
  if (id.empty()) id = "none";
  Task<Found> finding = find(visit, id, opens ? std::optional(visit.body) : std::nullopt);
  const Found found = co_await finding;
  if (!found) co_return found.error();

  Session& session = **found;
  const auto visited = session.visited();
  if (opens) visit.answer.set(std::string(session_header), id);
  const std::string& method = visit.head.method;
  if (method == "DELETE") {
    const std::string key = session_key(visit.visitor, id);
    if (replicas_ != nullptr) co_await replicas_->end(key);
    close(key);
    co_return co_await visit.reply(200, "", "");
  }
  if (method != "GET" && method != "POST") {
    const HttpProblem problem{405, "the method is not known"};
    co_return co_await visit.turn_away(problem);
  }
  session.has_listened = session.has_listened || method == "GET";
  session.has_come_back = !opens;
  HttpStreams& streams = session.streams;
  const bool is_primed = !opens && session.takes_empty_events &&
                         visit.head.find("Accept").value_or("").contains("text/event-stream");
  auto response = method == "GET"
                      ? streams.listen(visit.head.find("Last-Event-ID").value_or(""))
                      : streams.post(visit.body, static_cast<HttpStreams::Primed>(is_primed));
  if (!response) {
    const HttpProblem problem{410, "that answer is no longer kept; its request may have run"};
    co_return co_await visit.turn_away(problem);
  }
  co_return co_await streams.write(std::move(response), visit.client, std::move(visit.answer),
                                   status_in_session);
}

Task<HttpSessions::Found> HttpSessions::find(HttpVisit& visit, std::string id,
                                             std::optional<std::string> opening) {
  const std::string key = session_key(visit.visitor, id);
  if (const auto known = sessions_.find(key); known != sessions_.end()) co_return known->second;
  Replicas::Whereabouts place;
  if (opening) place = Replicas::Here();
  if (replicas_ != nullptr) place = co_await replicas_->place(key, opening, visit);
  if (const auto* passed = std::get_if<Replicas::Passed>(&place))
    co_return std::unexpected(passed->keeps_connection);
  if (const auto known = sessions_.find(key); known != sessions_.end()) co_return known->second;

  HttpProblem problem{404, "the session is unknown or has ended; send initialize again"};
  if (const auto* failure = std::get_if<HttpProblem>(&place)) problem = *failure;
  if (const auto* here = std::get_if<Replicas::Here>(&place)) {
    const Result<SessionPtr> session = open(visit.visitor, id, here->id);
    if (const auto hello = Json::parse(opening ? *opening : here->opening); session && hello)
      (*session)->takes_empty_events = read_client_hello((*hello)["params"]).is_latest();
    if (session && !opening) {
      (*session)->service->take_over();
      (*session)->streams.replay(here->opening);
      (*session)->streams.replay(rpc::write_notification("notifications/initialized", ""));
    }
    if (session) co_return *session;
    problem = {503, session.error().message};
  }
  const bool keeps_connection = co_await visit.turn_away(problem);
  co_return std::unexpected(keeps_connection);
}

Result<HttpSessions::SessionPtr> HttpSessions::open(const Visitor& visitor, const std::string& id,
                                                    std::string shared_id) {
  TOOLGATE_CHECK(make_room(visitor));
  auto session = std::make_shared<Session>();
  session->can_end = !id.empty() || !shared_id.empty() || !visitor.person.name.empty();
  session->shared_id = shared_id;
  session->service = factory_(
      {session->streams, visitor, !visitor.key.empty() || !id.empty(), std::move(shared_id)});
  sessions_[session_key(visitor, id)] = session;
  tasks_.start(run(session));
  return session;
}

// Only with the visitor's own, so that nobody can end another's.
Result<> HttpSessions::make_room(const Visitor& visitor) {
  const std::ranges::subrange own(sessions_.lower_bound(session_key(visitor, "")),
                                  sessions_.lower_bound(session_key(visitor, "~")));
  const bool is_full = sessions_.size() >= max_http_sessions;
  if (!is_full && std::cmp_less(std::ranges::distance(own), max_sessions_of_one)) return {};
  const auto oldest = std::ranges::min_element(own, {}, [](const auto& entry) {
    return entry.second->is_idle() ? entry.second->last_visit : Moment::max();
  });
  if (oldest == own.end() || !oldest->second->is_idle()) {
    return fail("the limit of {} sessions is reached",
                is_full ? max_http_sessions : max_sessions_of_one);
  }
  end(std::string(oldest->first));
  return {};
}

Task<> HttpSessions::run(SessionPtr session) {
  ++running_sessions_;
  co_await unless(session->service->serve(), session->streams.until_closed());
  co_await session->service->shut_down();
  --running_sessions_;
  one_ended_.notify();
}

void HttpSessions::close(const std::string& key) {
  if (const auto closed = sessions_.extract(key)) closed.mapped()->streams.close();
}

// A stateless session may be in use at another replica, so its record is left to grow old.
void HttpSessions::end(const std::string& key) {
  if (replicas_ != nullptr && !key.ends_with('\n')) tasks_.start(replicas_->end(key));
  close(key);
}

Task<> HttpSessions::tend() {
  for (Moment kept_at;;) {
    co_await sleep_for(keep_alive_period);
    const Moment now = std::chrono::steady_clock::now();
    std::vector<std::string> expired;
    std::map<std::string, std::string> used;
    for (const auto& [key, session] : sessions_) {
      session->streams.keep_alive();
      const bool seems_gone = session->has_listened || !session->has_come_back;
      if (session->is_idle() &&
          now - session->last_visit > (seems_gone ? idle_after_listening : longest_idle_session)) {
        expired.push_back(key);
      } else if (replicas_ != nullptr && (session->visits > 0 || session->last_visit >= kept_at)) {
        used[key] = session->shared_id;
      }
    }
    for (const std::string& key : expired) end(key);
    if (replicas_ == nullptr || !replicas_->is_ready()) continue;
    kept_at = now;
    const std::vector<std::string> lost = co_await replicas_->keep(std::move(used));
    for (const std::string& key : lost) close(key);
  }
}

}  // namespace toolgate::mcp
