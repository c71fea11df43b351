#include "mcp/http_server.h"

#include "base/net/sockets.h"
#include "base/scope_exit.h"
#include "base/telemetry/metrics.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_http_connections = 65'536;
constexpr std::size_t max_page_request_bytes = std::size_t{1} << 20U;
constexpr Duration request_patience = 2min;  // For its head, and again for its body.
constexpr Duration drain_patience = 25s;     // Most service managers wait 30.

// One slow timer for a connection, so that no request pays for its own.
Task<> until_past(const Moment& deadline) {
  while (std::chrono::steady_clock::now() < deadline) co_await sleep_for(15s);
}

bool is_endpoint(std::string_view path) {
  return path.starts_with(endpoint_path) &&
         (path == endpoint_path || path.substr(endpoint_path.size()) == "/");
}

bool is_probe(std::string_view path) {
  return path == "/healthz" || path == "/readyz";
}

}  // namespace

HttpServer::HttpServer(Options options)
    : options_(std::move(options)), sessions_(options_.open_session, options_.replicas) {
  metrics().is_served = true;
}

Task<> HttpServer::accept_all(Fd listener) {
  Stream stream(std::move(listener));
  TaskSet meanwhile;
  meanwhile.start(sessions_.tend());
  why_not_ready();  // So that a wrong issuer is logged at once.
  while (true) {
    while (connections_ >= max_http_connections) co_await one_ended_.changed();
    Fd socket = co_await accept_from(stream);
    connection_tasks_.start(converse(std::move(socket)));
  }
}

Task<> HttpServer::drain() {
  is_draining_ = true;
  if (options_.replicas != nullptr) co_await options_.replicas->step_back();
  co_await sleep_for(50ms);  // A request may be on its way on a connection that was just accepted.
  co_await within(drain_patience, sessions_.until_answered());
}

Task<> HttpServer::shut_down() {
  connection_tasks_.cancel_all();
  return sessions_.shut_down();
}

Task<> HttpServer::converse(Fd socket) {
  ++connections_;
  const ScopeExit leave([this] {
    --connections_;
    one_ended_.notify();
  });
  auto client = std::make_unique<Connection>(std::move(socket));
  if (const auto& tls = options_.tls) {
    auto secured = co_await within(request_patience, tls->accept(std::move(*client)));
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
  deadline += request_patience;

  HttpVisit visit{client};
  std::optional<HttpProblem> problem;
  if (head) {
    visit.head = std::move(*head);
    problem = co_await admit(visit, *reader);
  } else {
    problem = head.error();
  }
  const bool is_last = problem || is_draining_;
  if (is_last) visit.answer.set("Connection", "close");
  if (problem) {
    co_await visit.turn_away(*problem);
    co_await close_gently(client);
    co_return false;
  }
  deadline = Moment::max();
  const bool is_usable = co_await route(visit);
  co_return is_usable && !is_last && reader->keeps_alive();
}

// A stranger's body is never read, but for a page's small one.
Task<std::optional<HttpProblem>> HttpServer::admit(HttpVisit& visit, HttpReader& reader) const {
  const std::string path = visit.path();
  const HttpAccess& access = options_.access;
  if (auto refusal = is_probe(path) ? std::nullopt : access.refuse_host(visit.head))
    co_return refusal;
  if (!is_endpoint(path)) co_return co_await visit.read_body(reader, max_page_request_bytes);

  auto visitor = co_await access.admit(visit.head);
  if (visitor) {
    visit.visitor = std::move(*visitor);
    co_return co_await visit.read_body(reader, rpc::max_message_bytes);
  }
  if (visitor.error().status == 401) {
    ++metrics().refused_tokens;
    const bool is_invalid = access.provider != nullptr && visit.head.find("Authorization");
    visit.answer.set("WWW-Authenticate",
                     access.challenge + (is_invalid ? R"(, error="invalid_token")" : ""));
  }
  co_return visitor.error();
}

Task<bool> HttpServer::route(HttpVisit& visit) {
  const std::string path = visit.path();
  if (is_endpoint(path)) return sessions_.serve(visit);
  if (const std::string why = path == "/readyz" ? why_not_ready() : ""; !why.empty())
    return visit.reply(503, "text/plain", why + '\n');
  if (is_probe(path)) return visit.reply(200, "text/plain", "ok\n");
  if (path == "/metrics") {
    metrics().is_ready.value = why_not_ready().empty() ? 1 : 0;
    return visit.reply(200, "text/plain; version=0.0.4", metrics().text());
  }
  if (options_.site) return options_.site(visit);
  return visit.turn_away({404, format("the endpoint is {}", endpoint_path)});
}

std::string HttpServer::why_not_ready() const {
  if (is_draining_) return "it is stopping";
  if (AccessTokens* provider = options_.access.provider;
      provider != nullptr && !provider->has_keys())
    return "the provider's keys are not known";
  const Replicas* replicas = options_.replicas;
  return replicas == nullptr || replicas->is_ready() ? "" : "the store cannot be reached";
}

}  // namespace toolgate::mcp
