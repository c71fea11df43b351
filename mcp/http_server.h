// Serves HTTP: MCP's endpoint, the probes of health, the metrics and any further pages.
#pragma once

#include <optional>

#include "base/net/tls.h"
#include "mcp/http_sessions.h"

namespace toolgate::mcp {

inline constexpr std::string_view endpoint_path = "/mcp";

class HttpServer {
 public:
  struct Options {
    HttpAccess access;
    std::optional<TlsServer> tls;
    HttpSessions::Factory open_session;
    Replicas* replicas = nullptr;
    std::function<Task<bool>(HttpVisit&)> site;  // For all other paths. No token was checked.
  };

  explicit HttpServer(Options options);

  Task<> accept_all(Fd listener);
  // Once `accept_all` is cancelled: lets the requests under way end, for a while.
  Task<> drain();
  Task<> shut_down();

 private:
  Task<> converse(Fd socket);
  Task<> serve_requests(Connection& client, Moment& deadline);
  Task<bool> serve_request(Connection& client, Moment& deadline);
  Task<std::optional<HttpProblem>> admit(HttpVisit& visit, HttpReader& reader) const;
  Task<bool> route(HttpVisit& visit);
  std::string why_not_ready() const;

  Options options_;
  HttpSessions sessions_;
  bool is_draining_ = false;
  std::size_t connections_ = 0;
  Condition one_ended_;
  TaskSet connection_tasks_;
};

}  // namespace toolgate::mcp
