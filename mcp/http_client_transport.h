// HTTP towards a server: Streamable in both eras, or else HTTP+SSE. A request that may have run is
// never sent again.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/net/http_client.h"
#include "mcp/authorizer.h"
#include "mcp/event_stream.h"
#include "mcp/mirrored_headers.h"
#include "rpc/transport.h"

namespace toolgate::mcp {

class HttpClientTransport final : public rpc::Transport {
 public:
  // `fields` has the user's own headers. `authorizer` may be null.
  HttpClientTransport(WebUrl url, HttpHead fields, std::unique_ptr<Authorizer> authorizer);

  // Stops reading whenever `downstream`, where what is read ends up, is far behind.
  void keep_pace_with(rpc::Transport& downstream) { downstream_ = &downstream; }
  Task<> end_session();

  // Ends when the server no longer knows the session or, if it has none, cannot be reached.
  Task<> receive(Receiver& receiver) override;
  void send(std::string message) override;
  std::size_t backlog() const override { return backlog_; }
  Task<> backlog_below(std::size_t bytes) override;

 private:
  struct Sent {
    std::string method;  // Empty for a response.
    std::string id;      // Empty unless it is a request.
    Resumption resumption;
    std::optional<HttpHead> stateless_head;
    bool names_endpoint = false;  // It stands for the stream of HTTP+SSE.
  };

  HttpHead head_for(std::string method) const;
  HttpHead stateless_head_for(const std::string& method, Json params) const;
  Task<> post(std::string message, Sent sent);
  Task<Result<>> exchange(std::string message, Sent& sent);
  Task<Result<HttpAnswer>> request(HttpHead head, std::string body);
  Task<Result<>> read_refusal(HttpAnswer& answer, const Sent& sent);
  Task<Result<>> read_events(HttpAnswer& answer, Sent& sent);
  Task<Result<HttpAnswer>> open_stream(const Resumption& resumption);
  Task<> follow_stream(Future<> is_open);
  Task<Result<>> fall_back_to_sse(std::string opening, Error refusal);
  Task<> follow_only_stream(HttpAnswer stream);
  Task<> until_endpoint();
  void take_endpoint(const std::string& reference);
  Task<bool> is_session_lost();
  Task<> until_calls_end();
  Task<> drop(std::string id);
  void deliver(std::string_view text, const Sent& sent);
  std::string with_valid_tools(Json response);
  bool awaits(const Sent& sent) const;
  void lose_server();

  WebUrl url_;
  std::optional<WebUrl> endpoint_;  // With HTTP+SSE, where all answers come on one stream.
  HttpHead fields_;
  HttpClient client_;
  std::unique_ptr<Authorizer> authorizer_;
  Receiver* receiver_ = nullptr;
  rpc::Transport* downstream_ = nullptr;
  bool is_stateless_ = false;
  bool is_opening_ = false;  // Nothing may overtake `notifications/initialized`.
  bool has_lost_server_ = false;
  bool has_had_answer_ = false;
  std::string last_token_;
  std::string session_;
  std::string version_;
  std::map<std::string, MirroredArguments> mirrored_;  // By tool.
  std::map<std::string, TaskSet::Id> requests_;        // By id.
  std::size_t calls_ = 0;  // The requests under way, less those that listen.
  std::size_t backlog_ = 0;
  std::size_t pings_ = 0;
  Condition changed_;
  Condition lost_;
  TaskSet tasks_;
};

}  // namespace toolgate::mcp
