// The server role in the stateless era, in front of a service that speaks as if in a session.
#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "mcp/handshake.h"
#include "mcp/input_rounds.h"

namespace toolgate::mcp {

class StatelessServer {
 public:
  class Service {
   public:
    // Before each request.
    virtual void meet(const Hello& client) = 0;
    virtual Task<Hello> describe() = 0;
    virtual Task<rpc::Reply> dispatch(const rpc::Request& request) = 0;

   protected:
    ~Service() = default;
  };

  explicit StatelessServer(Service& service);

  Task<rpc::Reply> answer(const rpc::Request& request);
  // To those who listen for it.
  void notify(std::string_view method, Json params);
  InputRounds& rounds() { return rounds_; }
  // Ends the streams of those who listen.
  void end_listening();
  // Cancels the work that belongs to no open request.
  void abandon();

 private:
  struct Listener {
    const rpc::Request& request;
    std::set<std::string_view> methods;
    std::set<std::string> uris;
    Future<> ended;
  };

  Task<rpc::Reply> listen(const rpc::Request& request);
  Task<rpc::Reply> tell_service(std::string method, std::string uri);
  Task<> unsubscribe(std::string uri);

  Service& service_;
  std::list<Listener*> listeners_;
  std::map<std::string, int> subscribers_;  // By URI.
  InputRounds rounds_;
  TaskSet tasks_;
};

}  // namespace toolgate::mcp
