// Streamable HTTP towards clients, in both eras. Each session, and for stateless clients each
// token, has a service of its own.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/net/tls.h"
#include "mcp/http_access.h"
#include "mcp/http_streams.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

using Moment = std::chrono::steady_clock::time_point;

inline constexpr std::string_view endpoint_path = "/mcp";

class HttpServer {
 public:
  class Service {
   public:
    virtual ~Service() = default;
    // Until the transport ends.
    virtual Task<> serve() = 0;
    virtual Task<> shut_down() = 0;
    virtual rpc::Peer::Handler& handler() = 0;
    // Missing if there is none. It stays valid until the caller's next wait.
    virtual Json tool_definition(const std::string& name) = 0;
  };
  enum class Identified : std::uint8_t { no, yes };  // Whether its client can be told from others.
  using Factory = std::function<Result<std::unique_ptr<Service>>(rpc::Transport&, Identified)>;

  HttpServer(HttpAccess access, std::optional<TlsServer> tls, Factory factory);
  ~HttpServer();

  Task<> accept_all(Fd listener);
  Task<> shut_down();

 private:
  struct Session;
  struct Visit;
  using SessionPtr = std::shared_ptr<Session>;

  Task<> converse(Fd socket);
  Task<> serve_requests(Connection& client, Moment& deadline);
  Task<bool> serve_request(Connection& client, Moment& deadline);
  Task<bool> serve_statelessly(Visit& visit, rpc::Message message);
  Task<bool> serve_in_session(Visit& visit, bool opens);
  Result<SessionPtr> open_session(const std::string& token, const std::string& id);
  Task<> run_session(SessionPtr session);
  void end_session(const std::string& key);
  Task<> tend_sessions();

  HttpAccess access_;
  std::optional<TlsServer> tls_;
  Factory factory_;
  std::map<std::string, SessionPtr> sessions_;  // By token and id.
  std::size_t running_sessions_ = 0;
  std::size_t connections_ = 0;
  Condition one_ended_;
  TaskSet session_tasks_;
  TaskSet connection_tasks_;
};

}  // namespace toolgate::mcp
