#include "mcp/http_streams.h"

#include <algorithm>

#include "base/scope_exit.h"

namespace toolgate::mcp {
namespace {

constexpr std::size_t max_unsent = 256;

std::string event_of(std::string message) {
  rpc::put_on_one_line(message);
  return format("event: message\ndata: {}\n\n", message);
}

}  // namespace

Task<> until_client_leaves(Connection& client) {
  const std::string_view next = co_await client.peek(1);
  const Future<> never;
  if (!next.empty()) co_await never;
}

struct HttpStreams::Response {
  std::string events;  // Not yet written.
  std::string answer;
  std::size_t held = 0;  // Of the backlog.
  bool expects_answer = false;
  bool is_whole = false;
  bool is_abandoned = false;
  bool was_seen = false;  // By `keep_alive`.
  Condition changed;

  void end() {
    is_whole = true;
    changed.notify();
  }
};

namespace {

Task<> until_news(HttpStreams::Response& response) {
  while (response.events.empty() && !response.is_whole) co_await response.changed.changed();
}

}  // namespace

class HttpStreams::ResponseLane final : public rpc::Lane {
 public:
  ResponseLane(HttpStreams& streams, ResponsePtr response)
      : streams_(streams), response_(std::move(response)) {}
  ResponseLane(const ResponseLane&) = delete;
  ResponseLane& operator=(const ResponseLane&) = delete;
  ~ResponseLane() override { response_->end(); }

  void send(std::string message) override {
    streams_.queue(*response_, event_of(std::move(message)));
  }
  bool is_open() const override { return !response_->is_abandoned; }
  void answer(std::string response) override {
    if (response_->is_abandoned) return;
    response_->held += response.size();
    streams_.backlog_ += response.size();
    response_->answer = std::move(response);
  }

 private:
  HttpStreams& streams_;
  ResponsePtr response_;
};

HttpStreams::ResponsePtr HttpStreams::post(std::string_view body, Receiver* receiver) {
  ResponsePtr response = open_.emplace_back(std::make_shared<Response>());
  (receiver != nullptr ? receiver : receiver_)
      ->on_message(body, std::make_shared<ResponseLane>(*this, response));
  response->expects_answer = !response->is_whole;
  if (response->expects_answer) {
    for (const std::string& event : std::exchange(unsent_, {})) queue(*response, event);
  }
  return response;
}

void HttpStreams::replay(std::string_view body) {
  const auto unheard = std::make_shared<Response>();
  unheard->is_abandoned = true;
  receiver_->on_message(body, std::make_shared<ResponseLane>(*this, unheard));
}

HttpStreams::ResponsePtr HttpStreams::listen() {
  if (listening_) listening_->end();
  listening_ = open_.emplace_back(std::make_shared<Response>());
  queue(*listening_, ":\n\n");
  for (const std::string& event : std::exchange(unsent_, {})) queue(*listening_, event);
  return listening_;
}

Task<bool> HttpStreams::write(ResponsePtr response, Connection& client, HttpHead head,
                              int (*status_of)(Json answer)) {
  const ScopeExit forget([&] {
    response->is_abandoned = true;
    backlog_ -= std::exchange(response->held, 0);
    written_.notify();
    open_.remove(response);
    if (listening_ == response) listening_.reset();
  });
  const auto has_news = co_await unless(until_news(*response), until_client_leaves(client));
  if (!has_news) co_return false;
  // A request that was cancelled gets a stream with nothing in it.
  if (!response->events.empty() || (response->expects_answer && response->answer.empty()))
    co_return co_await write_events(*response, client, std::move(head));
  head.status = response->answer.empty() ? 202 : status_of(Json::trusted(response->answer));
  if (!response->answer.empty()) head.set("Content-Type", "application/json");
  head.set("Content-Length", std::to_string(response->answer.size()));
  const std::string message = head.text() + std::exchange(response->answer, {});
  co_return co_await client.write(message);
}

Task<bool> HttpStreams::write_events(Response& response, Connection& client, HttpHead head) {
  head.status = 200;
  head.set("Content-Type", "text/event-stream");
  head.set("Cache-Control", "no-cache");
  head.set("X-Accel-Buffering", "no");
  head.set("Transfer-Encoding", "chunked");
  for (std::string bytes = head.text();; bytes.clear()) {
    const bool is_last = response.is_whole;
    const std::size_t held = response.events.size();
    std::string events = std::exchange(response.events, {});
    if (is_last && !response.answer.empty()) events += event_of(std::move(response.answer));
    if (!events.empty()) bytes += format("{:x}\r\n{}\r\n", events.size(), events);
    if (is_last) bytes += "0\r\n\r\n";
    const bool is_written = co_await client.write(bytes);
    if (is_last || !is_written) co_return is_written;

    response.held -= held;
    backlog_ -= held;
    written_.notify();
    const auto has_news = co_await unless(until_news(response), until_client_leaves(client));
    if (!has_news) co_return false;
  }
}

void HttpStreams::keep_alive() {
  for (const ResponsePtr& response : open_) {
    if (std::exchange(response->was_seen, true) && response->events.empty())
      queue(*response, ":\n\n");
  }
}

void HttpStreams::close() {
  is_closed_ = true;
  closed_.notify();
  if (listening_) listening_->end();
}

Task<> HttpStreams::receive(Receiver& receiver) {
  receiver_ = &receiver;
  return until_closed();
}

Task<> HttpStreams::until_closed() {
  while (!is_closed_) co_await closed_.changed();
}

// A question or a log line mostly concerns a request that is open, and must come before its answer.
void HttpStreams::send(std::string message) {
  const auto is_waiting = [](const ResponsePtr& response) { return !response->is_whole; };
  const auto is_request = [&](const ResponsePtr& response) {
    return is_waiting(response) && response != listening_;
  };
  const auto latest = std::ranges::find_if(open_.rbegin(), open_.rend(), is_request);
  const Json view = Json::trusted(message);
  const bool concerns_request =
      !view["id"].is_missing() || view["method"].string() == "notifications/message";
  const bool listens = listening_ && is_waiting(listening_);

  if (latest != open_.rend() && (concerns_request || !listens)) {
    queue(**latest, event_of(std::move(message)));
  } else if (listens) {
    queue(*listening_, event_of(std::move(message)));
  } else {
    if (unsent_.size() == max_unsent) unsent_.pop_front();
    unsent_.push_back(event_of(std::move(message)));
  }
}

Task<> HttpStreams::backlog_below(std::size_t bytes) {
  while (backlog_ >= bytes) co_await written_.changed();
}

void HttpStreams::queue(Response& response, const std::string& event) {
  if (response.is_abandoned) return;
  response.held += event.size();
  backlog_ += event.size();
  response.events += event;
  response.changed.notify();
}

}  // namespace toolgate::mcp
