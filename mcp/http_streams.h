// One HTTP client's responses, as a transport. In a session their events are numbered and kept for
// a while, so that a client whose connection broke can take a response up where it stopped.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "rpc/transport.h"

namespace toolgate::mcp {

class HttpStreams final : public rpc::Transport {
 public:
  struct Response;
  using ResponsePtr = std::shared_ptr<Response>;

  // Whether an answer starts with an empty event, so that its client has a number at once. If not,
  // it is plain JSON unless something comes before it.
  enum class Primed : std::uint8_t { no, yes };

  HttpStreams() = default;
  HttpStreams(const HttpStreams&) = delete;
  HttpStreams& operator=(const HttpStreams&) = delete;
  ~HttpStreams() override;

  // Hands the body of a POST to the receiver that `receive` was given. The repetition of one whose
  // connection broke gets that one's response instead.
  ResponsePtr post(std::string_view body, Primed primed);
  // For a stateless request, whose response ends with its connection.
  ResponsePtr post_alone(std::string_view body, Receiver& receiver);
  // For a message whose answer another replica has given.
  void replay(std::string_view body);
  // For a GET. With no id it carries what belongs to no request, in an earlier one's place. Null if
  // the id is of an answer that is no longer kept.
  ResponsePtr listen(const std::string& last_event_id);
  // Until the response is whole. False if the connection cannot be used again.
  Task<bool> write(ResponsePtr response, Connection& client, HttpHead head,
                   int (*status_of)(Json answer));

  // Sends a comment on each open response, so that nothing on the way closes it as idle, and
  // forgets old ones.
  void keep_alive();
  void close();
  Task<> until_closed();

  Task<> receive(Receiver& receiver) override;
  void send(std::string message) override;
  std::size_t backlog() const override { return backlog_; }
  Task<> backlog_below(std::size_t bytes) override;

 private:
  class ResponseLane;

  ResponsePtr open(std::string_view kind);
  void hand_over(std::string_view body, const ResponsePtr& response, Receiver& receiver);
  ResponsePtr take_up(ResponsePtr response, std::size_t events_seen);
  void leave(const ResponsePtr& response);
  void forget_old();
  void queue(Response& response, std::string message);
  void recount(Response& response);
  void count_as(Response& response, std::size_t bytes);
  Task<bool> write_events(Response& response, Connection& client, HttpHead head);

  Receiver* receiver_ = nullptr;
  std::list<ResponsePtr> open_;  // The latest last.
  // These two are kept, in the order in which they lost their connections.
  std::list<ResponsePtr> broken_;
  std::list<ResponsePtr> written_whole_;
  ResponsePtr listening_;
  std::vector<std::string> unsent_;  // Messages, while no response is open.
  std::string name_;
  std::uint64_t responses_ = 0;
  std::size_t backlog_ = 0;
  std::size_t kept_bytes_ = 0;
  bool is_closed_ = false;
  Condition closed_;
  Condition written_;
};

// Ends only if the client has closed the connection.
Task<> until_client_leaves(Connection& client);

}  // namespace toolgate::mcp
