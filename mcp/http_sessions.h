// Streamable HTTP towards clients, in both eras. Each session, and for stateless clients each
// visitor, has a service of its own.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "mcp/http_streams.h"
#include "mcp/replicas.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

using Moment = std::chrono::steady_clock::time_point;

class HttpSessions {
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
    // Before its first message, if another replica had the session.
    virtual void take_over() = 0;
  };
  struct Opening {
    rpc::Transport& transport;
    const Visitor& visitor;
    bool is_identified = false;  // Whether its client can be told from others.
    std::string shared_id;       // Among replicas.
  };
  using Factory = std::function<std::unique_ptr<Service>(const Opening&)>;

  // `replicas` may be null.
  HttpSessions(Factory factory, Replicas* replicas);
  ~HttpSessions();

  // False if the connection cannot be used again.
  Task<bool> serve(HttpVisit& visit);
  // Ends those that are idle. It never ends itself.
  Task<> tend();
  // Until no request is under way, but those that only listen.
  Task<> until_answered();
  Task<> shut_down();

 private:
  struct Session;
  using SessionPtr = std::shared_ptr<Session>;
  // Or else it has been answered, and whether the connection can be used again.
  using Found = std::expected<SessionPtr, bool>;

  Task<bool> counted(Task<bool> serving);
  Task<bool> serve_statelessly(HttpVisit& visit, rpc::Message message);
  Task<bool> serve_in_session(HttpVisit& visit, bool opens);
  Task<Found> find(HttpVisit& visit, std::string id, std::optional<std::string> opening);
  Result<SessionPtr> open(const Visitor& visitor, const std::string& id, std::string shared_id);
  Result<> make_room(const Visitor& visitor);
  Task<> run(SessionPtr session);
  void close(const std::string& key);
  void end(const std::string& key);

  Factory factory_;
  Replicas* replicas_;
  std::map<std::string, SessionPtr> sessions_;  // By visitor and id.
  std::size_t running_sessions_ = 0;
  std::size_t running_requests_ = 0;
  Condition one_ended_;
  TaskSet tasks_;
};

}  // namespace toolgate::mcp
