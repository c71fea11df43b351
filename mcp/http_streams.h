// One HTTP client's open responses, as a transport. A response is plain JSON if the answer is all
// that it carries, and otherwise a stream of events.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <string>

#include "base/net/http.h"
#include "rpc/transport.h"

namespace toolgate::mcp {

class HttpStreams final : public rpc::Transport {
 public:
  struct Response;
  using ResponsePtr = std::shared_ptr<Response>;

  // Hands the body of a POST to `receiver`, or with none to the one that `receive` was given.
  ResponsePtr post(std::string_view body, Receiver* receiver = nullptr);
  // The same for a message whose answer another replica has given.
  void replay(std::string_view body);
  // For a GET, which carries what belongs to no request. It takes an earlier one's place.
  ResponsePtr listen();
  // Until the response is whole. False if the connection cannot be used again.
  Task<bool> write(ResponsePtr response, Connection& client, HttpHead head,
                   int (*status_of)(Json answer));

  // Sends a comment on each open response, so that nothing on the way closes it as idle.
  void keep_alive();
  void close();
  Task<> until_closed();

  Task<> receive(Receiver& receiver) override;
  void send(std::string message) override;
  std::size_t backlog() const override { return backlog_; }
  Task<> backlog_below(std::size_t bytes) override;

 private:
  class ResponseLane;

  void queue(Response& response, const std::string& event);
  Task<bool> write_events(Response& response, Connection& client, HttpHead head);

  Receiver* receiver_ = nullptr;
  std::list<ResponsePtr> open_;  // The latest last.
  ResponsePtr listening_;
  std::deque<std::string> unsent_;  // While no response is open.
  std::size_t backlog_ = 0;
  bool is_closed_ = false;
  Condition closed_;
  Condition written_;
};

// Ends only if the client has closed the connection.
Task<> until_client_leaves(Connection& client);

}  // namespace toolgate::mcp
