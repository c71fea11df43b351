#include "mcp/http_server.h"

#include <algorithm>

#include "base/digest.h"
#include "base/net/sockets.h"
#include "base/scope_exit.h"
#include "mcp/eras.h"
#include "mcp/mirrored_headers.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_http_sessions = 1024;
constexpr std::size_t max_http_connections = 8192;
constexpr Duration request_patience = 2min;  // For its head, and again for its body.
constexpr Duration keep_alive_period = 15s;
// Clients seldom end their sessions. One that listened and no longer does has most likely gone.
constexpr Duration idle_after_listening = 5min;
constexpr Duration longest_idle_session = 4h;

std::string session_key(const std::string& token, const std::string& id) {
  return token + '\n' + id;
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

// One slow timer for a connection, so that no request pays for its own.
Task<> until_past(const Moment& deadline) {
  while (std::chrono::steady_clock::now() < deadline) co_await sleep_for(keep_alive_period);
}

Task<bool> answer_with_error(Connection& client, int status, Json id, const rpc::Reply& error) {
  HttpHead head{.status = status};
  if (status == 401) head.set("WWW-Authenticate", "Bearer");
  if (status == 405) head.set("Allow", "POST");
  return write_whole_response(client, std::move(head),
                              rpc::write_response(id.is_missing() ? "null" : id.raw(), error));
}

Task<bool> turn_away(Connection& client, int status, std::string_view why) {
  return answer_with_error(client, status, Json(), rpc_error(rpc::ErrorCode::invalid_request, why));
}

// For a request that was not read to its end.
Task<bool> turn_away_and_close(Connection& client, HttpProblem problem) {
  co_await turn_away(client, problem.status, problem.text);
  co_await close_gently(client);
  co_return false;
}

Task<std::expected<std::string, HttpProblem>> read_request_body(HttpReader& reader,
                                                                const HttpHead& head,
                                                                Connection& client) {
  const auto too_long = [] {
    return std::unexpected(HttpProblem{413, format("the message is longer than the limit of {} MiB",
                                                   rpc::max_message_bytes >> 20U)});
  };
  const std::string length = head.find("Content-Length").value_or("0");
  if (Json::trusted(length).number() > static_cast<double>(rpc::max_message_bytes))
    co_return too_long();
  if (head.find("Expect")) co_await client.write("HTTP/1.1 100 Continue\r\n\r\n");
  std::string body;
  while (!reader.is_done()) {
    const std::optional<HttpReader::Piece> piece = co_await reader.read_body();
    if (!piece) co_return std::unexpected(HttpProblem{400, "the body is malformed or cut short"});
    body += piece->decoded;
    if (body.size() > rpc::max_message_bytes) co_return too_long();
  }
  co_return body;
}

}  // namespace

struct HttpServer::Session {
  HttpStreams streams;
  std::unique_ptr<Service> service;
  bool has_id = false;
  bool has_listened = false;
  bool has_come_back = false;  // After `initialize`.
  std::size_t visits = 0;
  Moment last_visit = std::chrono::steady_clock::now();

  bool is_idle() const { return has_id && visits == 0; }
};

// One request that was let in.
struct HttpServer::Visit {
  Connection& client;
  HttpHead head;
  std::string token;
  std::string body;
};

HttpServer::HttpServer(HttpAccess access, std::optional<TlsServer> tls, Factory factory)
    : access_(std::move(access)), tls_(std::move(tls)), factory_(std::move(factory)) {}

HttpServer::~HttpServer() = default;

Task<> HttpServer::accept_all(Fd listener) {
  Stream stream(std::move(listener));
  TaskSet meanwhile;
  meanwhile.start(tend_sessions());
  while (true) {
    while (connections_ >= max_http_connections) co_await one_ended_.changed();
    Fd socket = co_await accept_from(stream);
    connection_tasks_.start(converse(std::move(socket)));
  }
}

Task<> HttpServer::shut_down() {
  connection_tasks_.cancel_all();
  while (!sessions_.empty()) end_session(sessions_.begin()->first);
  while (running_sessions_ > 0) co_await one_ended_.changed();
}

Task<> HttpServer::converse(Fd socket) {
  ++connections_;
  const ScopeExit leave([this] {
    --connections_;
    one_ended_.notify();
  });
  auto client = std::make_unique<Connection>(std::move(socket));
  if (tls_) {
    auto secured = co_await within(request_patience, tls_->accept(std::move(*client)));
    if (!secured || !*secured) co_return;
    client = std::move(**secured);
  }
  Moment deadline = Moment::max();
  co_await unless(serve_requests(*client, deadline), until_past(deadline));
}

Task<> HttpServer::serve_requests(Connection& client, Moment& deadline) {
  for (bool goes_on = true; goes_on;) goes_on = co_await serve_request(client, deadline);
}

Task<bool> HttpServer::serve_request(Connection& client, Moment& deadline) {
  deadline = std::chrono::steady_clock::now() + request_patience;
  const auto reader = HttpReader::on(client, HttpReader::Expect::request);
  auto head = co_await reader->read_head();
  if (!head && head.error().is_cut_short) co_return false;
  if (!head) co_return co_await turn_away_and_close(client, head.error());
  auto token = access_.admit(*head);
  if (!token) co_return co_await turn_away_and_close(client, token.error());
  deadline += request_patience;
  auto body = co_await read_request_body(*reader, *head, client);
  if (!body) co_return co_await turn_away_and_close(client, body.error());
  deadline = Moment::max();

  Visit visit{client, std::move(*head), std::move(*token), std::move(*body)};
  const std::string& target = visit.head.target;
  const std::string path = target.substr(0, target.find('?'));
  const auto version = visit.head.find(version_header);
  const bool in_session = visit.head.find(session_header).has_value();
  const bool names_other_era = version && std::ranges::count(protocol_versions, *version) == 0;

  const auto serve = [&]() -> Task<bool> {
    if (path != endpoint_path && path != format("{}/", endpoint_path))
      return turn_away(client, 404, format("the endpoint is {}", endpoint_path));
    if (visit.head.method == "POST" && visit.head.media_type() != "application/json")
      return turn_away(client, 415, "the Content-Type must be application/json");
    if (in_session && !names_other_era) return serve_in_session(visit, false);
    if (visit.head.method != "POST")
      return turn_away(client, 405, "without a session there is only POST");
    auto message = rpc::read_message(visit.body);
    if (!message)
      return answer_with_error(client, 400, message.error().id,
                               rpc_error(message.error().code, message.error().problem));
    const bool has_meta = is_stateless(message->method, message->body);
    if (message->method == "initialize" && !has_meta) return serve_in_session(visit, true);
    if (has_meta || names_other_era) return serve_statelessly(visit, std::move(*message));
    return turn_away(client, 400, "there is no Mcp-Session-Id; send initialize first");
  };
  const bool is_usable = co_await serve();
  co_return is_usable && reader->keeps_alive();
}

Task<bool> HttpServer::serve_statelessly(Visit& visit, rpc::Message message) {
  Connection& client = visit.client;
  HttpHead head{.status = 202};
  if (message.kind == rpc::MessageKind::notification)
    co_return co_await write_whole_response(client, std::move(head), "");
  if (message.kind != rpc::MessageKind::request)
    co_return co_await turn_away(client, 400, "the body must be one request");

  const Json params = message.body;
  const std::string key = session_key(visit.token, "");
  const auto known = sessions_.find(key);
  const Json tool =
      known == sessions_.end() || message.method != "tools/call"
          ? Json()
          : known->second->service->tool_definition(params["name"].string().value_or(""));
  const auto hello = read_stateless_hello(params);
  const Result<> mirrored = check_mirrored_headers(
      visit.head, message.method, params, mirrored_arguments(tool).value_or(MirroredArguments()));
  if (!mirrored || !hello) {
    const rpc::Reply error =
        mirrored ? std::unexpected(hello.error())
                 : rpc_error(rpc::ErrorCode::header_mismatch, mirrored.error().message);
    co_return co_await answer_with_error(client, 400, message.id, error);
  }
  const Result<SessionPtr> session =
      known != sessions_.end() ? known->second : open_session(visit.token, "");
  if (!session) co_return co_await turn_away(client, 503, session.error().message);

  // Ids mean nothing beyond one POST, and a client that leaves cancels its request.
  HttpStreams& streams = (*session)->streams;
  rpc::Peer peer(streams, (*session)->service->handler(), rpc::Peer::Other::client, "the agent");
  co_return co_await streams.write(streams.post(visit.body, &peer.receiver()), client,
                                   std::move(head), stateless_status);
}

Task<bool> HttpServer::serve_in_session(Visit& visit, bool opens) {
  Connection& client = visit.client;
  const std::string id = opens ? random_hex(16) : visit.head.find(session_header).value_or("");
  const auto known = sessions_.find(session_key(visit.token, id));
  if (!opens && (id.empty() || known == sessions_.end()))
    co_return co_await turn_away(client, 404,
                                 "the session is unknown or has ended; send initialize again");
  const Result<SessionPtr> found = opens ? open_session(visit.token, id) : known->second;
  if (!found) co_return co_await turn_away(client, 503, found.error().message);

  Session& session = **found;
  ++session.visits;
  const ScopeExit leave([&] {
    --session.visits;
    session.last_visit = std::chrono::steady_clock::now();
  });
  HttpHead head{.status = 200};
  if (opens) head.set(std::string(session_header), id);
  const std::string& method = visit.head.method;
  if (method == "DELETE") {
    end_session(session_key(visit.token, id));
    co_return co_await write_whole_response(client, std::move(head), "");
  }
  if (method != "GET" && method != "POST")
    co_return co_await turn_away(client, 405, "the method is not known");
  session.has_listened = session.has_listened || method == "GET";
  session.has_come_back = !opens;
  HttpStreams& streams = session.streams;
  auto response = method == "GET" ? streams.listen() : streams.post(visit.body);
  co_return co_await streams.write(std::move(response), client, std::move(head), status_in_session);
}

Result<HttpServer::SessionPtr> HttpServer::open_session(const std::string& token,
                                                        const std::string& id) {
  if (sessions_.size() >= max_http_sessions) {
    const auto oldest = std::ranges::min_element(sessions_, {}, [](const auto& entry) {
      return entry.second->is_idle() ? entry.second->last_visit : Moment::max();
    });
    if (!oldest->second->is_idle())
      return fail("the limit of {} sessions is reached", max_http_sessions);
    end_session(oldest->first);
  }
  auto session = std::make_shared<Session>();
  session->has_id = !id.empty();
  auto service =
      factory_(session->streams, token.empty() && id.empty() ? Identified::no : Identified::yes);
  TOOLGATE_CHECK(service);
  session->service = std::move(*service);
  sessions_[session_key(token, id)] = session;
  session_tasks_.start(run_session(session));
  return session;
}

Task<> HttpServer::run_session(SessionPtr session) {
  ++running_sessions_;
  co_await unless(session->service->serve(), session->streams.until_closed());
  co_await session->service->shut_down();
  --running_sessions_;
  one_ended_.notify();
}

void HttpServer::end_session(const std::string& key) {
  if (const auto ended = sessions_.extract(key)) ended.mapped()->streams.close();
}

Task<> HttpServer::tend_sessions() {
  while (true) {
    co_await sleep_for(keep_alive_period);
    std::vector<std::string> expired;
    for (const auto& [key, session] : sessions_) {
      session->streams.keep_alive();
      const auto idle_for = std::chrono::steady_clock::now() - session->last_visit;
      if (session->is_idle() &&
          idle_for > (session->has_listened || !session->has_come_back ? idle_after_listening
                                                                       : longest_idle_session))
        expired.push_back(key);
    }
    for (const std::string& key : expired) end_session(key);
  }
}

}  // namespace toolgate::mcp
