#include "mcp/http_streams.h"

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/scope_exit.h"
#include "rpc/message.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_unsent = 256;
// That a response was written does not show that it arrived, so all are kept.
constexpr std::size_t max_kept_responses = 1024;
constexpr std::size_t max_kept_events = 256;  // Of one.
constexpr std::size_t max_kept_bytes = rpc::max_message_bytes;
constexpr std::size_t max_kept_bytes_of_all = 4 * max_kept_bytes;
constexpr Duration longest_kept_if_written = 1min;
constexpr Duration longest_kept_if_broken = 10min;
constexpr Duration pause_before_return = 250ms;
constexpr Duration return_patience = 3s;

constexpr std::string_view of_request = "r";
constexpr std::string_view of_listening = "g";

std::size_t kept_bytes_of_all = 0;

}  // namespace

Task<> until_client_leaves(Connection& client) {
  const std::string_view next = co_await client.peek(1);
  const Future<> never;
  if (!next.empty()) co_await never;
}

struct HttpStreams::Response {
  enum class State : std::uint8_t { open, kept, gone };

  std::string name;  // Starts the ids of its events. Empty if they have none.
  std::size_t request_hash = 0;
  std::vector<std::string> events;
  std::size_t dropped = 0;  // These two count events from the response's start.
  std::size_t written = 0;
  std::string answer;  // Until it is the last event.
  std::size_t counted_bytes = 0;
  State counted_as = State::gone;
  State state = State::open;
  std::uint64_t connections = 0;
  std::chrono::steady_clock::time_point left;
  bool expects_answer = false;
  bool is_whole = false;
  bool was_all_written = false;
  bool was_seen = false;  // By `keep_alive`.
  bool wants_comment = false;
  Condition changed;

  std::size_t count() const { return dropped + events.size(); }
  bool has_news() const { return written < count() || is_whole || wants_comment; }
  void end() {
    is_whole = true;
    changed.notify();
  }
  void add(std::string_view fields, std::string_view data) {
    const std::string id = name.empty() ? "" : format("id: {}-{}\n", name, count() + 1);
    events.push_back(format("{}{}\ndata: {}\n\n", id, fields, data));
  }
  void add_message(std::string message) {
    rpc::put_on_one_line(message);
    add("event: message", message);
  }
};

namespace {

using ResponseState = HttpStreams::Response::State;

// Also if another connection has taken it up.
Task<> until_news(HttpStreams::Response& response, std::uint64_t connection) {
  while (!response.has_news() && response.connections == connection)
    co_await response.changed.changed();
}

Task<> until_taken_up(HttpStreams::Response& response) {
  while (response.state == ResponseState::kept) co_await response.changed.changed();
}

}  // namespace

class HttpStreams::ResponseLane final : public rpc::Lane {
 public:
  ResponseLane(HttpStreams& streams, ResponsePtr response)
      : streams_(streams), response_(std::move(response)) {}
  ResponseLane(const ResponseLane&) = delete;
  ResponseLane& operator=(const ResponseLane&) = delete;
  ~ResponseLane() override { response_->end(); }

  void send(std::string message) override { streams_.queue(*response_, std::move(message)); }

  Task<bool> until_heard() override {
    const auto left = response_->left + return_patience - std::chrono::steady_clock::now();
    if (response_->state == ResponseState::kept && left.count() > 0)
      co_await within(std::chrono::ceil<Duration>(left), until_taken_up(*response_));
    co_return response_->state == ResponseState::open;
  }

  void answer(std::string response) override {
    if (response_->state == ResponseState::gone) return;
    response_->answer = std::move(response);
    response_->left = std::chrono::steady_clock::now();  // It is kept from now on.
    streams_.recount(*response_);
  }

 private:
  HttpStreams& streams_;
  ResponsePtr response_;
};

HttpStreams::~HttpStreams() {
  kept_bytes_of_all -= kept_bytes_;
}

// The random part keeps the ids apart from those of a replica that had the session before.
HttpStreams::ResponsePtr HttpStreams::open(std::string_view kind) {
  ResponsePtr response = open_.emplace_back(std::make_shared<Response>());
  if (kind.empty()) return response;
  if (name_.empty()) name_ = random_hex(4);
  response->name = format("{}{}.{}", kind, name_, ++responses_);
  return response;
}

void HttpStreams::hand_over(std::string_view body, const ResponsePtr& response,
                            Receiver& receiver) {
  receiver.on_message(body, std::make_shared<ResponseLane>(*this, response));
  response->expects_answer = !response->is_whole;
  if (!response->expects_answer) return;
  for (std::string& message : std::exchange(unsent_, {})) queue(*response, std::move(message));
}

HttpStreams::ResponsePtr HttpStreams::post(std::string_view body, Primed primed) {
  const std::size_t hash = std::hash<std::string_view>()(body);
  const auto broken = std::ranges::find_if(
      broken_, [&](const ResponsePtr& kept) { return kept->request_hash == hash; });
  if (broken != broken_.end()) return take_up(*broken, 0);

  ResponsePtr response = open(of_request);
  response->request_hash = hash;
  if (primed == Primed::yes) response->add(format("retry: {}", pause_before_return.count()), "");
  hand_over(body, response, *receiver_);
  // What is no request gets a status of its own.
  const bool is_request = response->expects_answer ||
                          (!response->answer.empty() &&
                           Json::trusted(response->answer)["id"].type() != Json::Type::null);
  if (!is_request) {
    response->events.clear();
    response->name.clear();
  }
  recount(*response);
  return response;
}

HttpStreams::ResponsePtr HttpStreams::post_alone(std::string_view body, Receiver& receiver) {
  ResponsePtr response = open("");
  hand_over(body, response, receiver);
  return response;
}

void HttpStreams::replay(std::string_view body) {
  const auto unheard = std::make_shared<Response>();
  unheard->state = ResponseState::gone;
  receiver_->on_message(body, std::make_shared<ResponseLane>(*this, unheard));
}

HttpStreams::ResponsePtr HttpStreams::listen(const std::string& last_event_id) {
  const std::size_t dash = std::min(last_event_id.find('-'), last_event_id.size());
  const std::string name = last_event_id.substr(0, dash);
  ResponsePtr known;
  for (const auto* responses : {&open_, &broken_, &written_whole_}) {
    const auto found = std::ranges::find(*responses, name, &Response::name);
    if (!name.empty() && found != responses->end()) known = *found;
  }
  if (known && (name.starts_with(of_request) || known == listening_)) {
    const std::string count = last_event_id.substr(std::min(dash + 1, last_event_id.size()));
    return take_up(known, std::strtoull(count.c_str(), nullptr, 10));
  }
  if (name.starts_with(of_request)) return nullptr;
  if (listening_) listening_->end();
  listening_ = open(of_listening);
  return take_up(listening_, 0);
}

HttpStreams::ResponsePtr HttpStreams::take_up(ResponsePtr response, std::size_t events_seen) {
  if (response->state == ResponseState::kept) {
    (response->was_all_written ? written_whole_ : broken_).remove(response);
    open_.push_back(response);
  }
  response->state = ResponseState::open;
  response->written = std::clamp(events_seen, response->dropped, response->count());
  response->was_all_written = false;
  response->wants_comment = true;
  ++response->connections;
  response->changed.notify();
  recount(*response);
  if (response->is_whole) return response;
  for (std::string& message : std::exchange(unsent_, {})) queue(*response, std::move(message));
  return response;
}

void HttpStreams::leave(const ResponsePtr& response) {
  open_.remove(response);
  const bool can_come_back =
      !response->name.empty() && !(response->was_all_written && response->events.empty());
  response->state = can_come_back ? ResponseState::kept : ResponseState::gone;
  response->left = std::chrono::steady_clock::now();
  recount(*response);
  if (!can_come_back) return;
  (response->was_all_written ? written_whole_ : broken_).push_back(response);
  forget_old();
}

// The latest stays whatever its size, and so does one whose answer is still to come.
void HttpStreams::forget_old() {
  const auto now = std::chrono::steady_clock::now();
  const auto forget_in = [&](std::list<ResponsePtr>& responses, Duration longest) {
    for (auto each = responses.begin(); each != responses.end();) {
      Response& response = **each;
      const bool is_over = responses.size() > max_kept_responses ||
                           (responses.size() > 1 && (kept_bytes_ > max_kept_bytes ||
                                                     kept_bytes_of_all > max_kept_bytes_of_all));
      if (!is_over && now - response.left < longest) break;
      if (!response.is_whole) {
        ++each;
        continue;
      }
      response.state = ResponseState::gone;
      recount(response);
      each = responses.erase(each);
    }
  };
  forget_in(written_whole_, longest_kept_if_written);
  forget_in(broken_, longest_kept_if_broken);
}

// What an open response has yet to write is backlog, and all that a kept one holds is kept bytes.
void HttpStreams::recount(Response& response) {
  const bool is_open = response.state == ResponseState::open;
  const std::size_t passed = is_open ? response.written - response.dropped : response.events.size();
  const std::size_t spare = response.name.empty() ? 0 : max_kept_events;
  if (passed > 2 * spare) {
    response.events.erase(response.events.begin(),
                          response.events.begin() + static_cast<std::ptrdiff_t>(passed - spare));
    response.dropped += passed - spare;
  }
  std::size_t bytes = response.answer.size();
  for (const std::string& event :
       response.events | std::views::drop(is_open ? response.written - response.dropped : 0))
    bytes += event.size();
  count_as(response, bytes);
}

void HttpStreams::count_as(Response& response, std::size_t bytes) {
  if (response.counted_as == ResponseState::open) backlog_ -= response.counted_bytes;
  if (response.counted_as == ResponseState::kept) {
    kept_bytes_ -= response.counted_bytes;
    kept_bytes_of_all -= response.counted_bytes;
  }
  response.counted_as = response.state;
  response.counted_bytes = bytes;
  if (response.state == ResponseState::open) backlog_ += bytes;
  if (response.state == ResponseState::kept) {
    kept_bytes_ += bytes;
    kept_bytes_of_all += bytes;
  }
  written_.notify();
}

Task<bool> HttpStreams::write(ResponsePtr response, Connection& client, HttpHead head,
                              int (*status_of)(Json answer)) {
  const std::uint64_t connection = response->connections;
  const ScopeExit forget([&] {
    if (response->connections == connection) leave(response);
  });
  if (!response->has_news())
    co_await unless(until_news(*response, connection), until_client_leaves(client));
  if (!response->has_news() || response->connections != connection) co_return false;
  // A request that was cancelled gets a stream with nothing in it.
  if (response->count() > 0 || response->wants_comment ||
      (response->expects_answer && response->answer.empty()))
    co_return co_await write_events(*response, client, std::move(head));
  head.status = response->answer.empty() ? 202 : status_of(Json::trusted(response->answer));
  if (!response->answer.empty()) head.set("Content-Type", "application/json");
  head.set("Content-Length", std::to_string(response->answer.size()));
  const std::string message = head.text() + response->answer;
  const bool is_written = co_await client.write(message);
  if (response->connections == connection) response->was_all_written = is_written;
  co_return is_written;
}

Task<bool> HttpStreams::write_events(Response& response, Connection& client, HttpHead head) {
  const std::uint64_t connection = response.connections;
  head.status = 200;
  head.set("Content-Type", "text/event-stream");
  head.set("Cache-Control", "no-cache");
  head.set("X-Accel-Buffering", "no");
  head.set("Transfer-Encoding", "chunked");
  for (std::string bytes = head.text();; bytes.clear()) {
    const bool is_last = response.is_whole;
    if (is_last && !response.answer.empty())
      response.add_message(std::exchange(response.answer, {}));
    const std::size_t count = response.count();
    std::string events = std::exchange(response.wants_comment, false) ? ":\n\n" : "";
    for (const std::string& event :
         response.events | std::views::drop(response.written - response.dropped))
      events += event;
    if (!events.empty()) bytes += format("{:x}\r\n{}\r\n", events.size(), events);
    if (is_last) bytes += "0\r\n\r\n";
    const bool is_written = co_await client.write(bytes);
    if (!is_written || response.connections != connection) co_return false;
    response.written = count;
    response.was_all_written = is_last;
    if (is_last) co_return true;

    recount(response);
    const auto has_news =
        co_await unless(until_news(response, connection), until_client_leaves(client));
    if (!has_news || response.connections != connection) co_return false;
  }
}

void HttpStreams::keep_alive() {
  for (const ResponsePtr& response : open_) {
    if (!std::exchange(response->was_seen, true)) continue;
    response->wants_comment = true;
    response->changed.notify();
  }
  forget_old();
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
  const auto is_request = [&](const ResponsePtr& response) {
    return !response->is_whole && response != listening_;
  };
  const auto latest = std::ranges::find_if(open_.rbegin(), open_.rend(), is_request);
  const Json view = Json::trusted(message);
  const bool concerns_request =
      !view["id"].is_missing() || view["method"].string() == "notifications/message";
  const bool listens =
      listening_ && listening_->state == ResponseState::open && !listening_->is_whole;

  if (latest != open_.rend() && (concerns_request || !listens)) {
    queue(**latest, std::move(message));
  } else if (listens) {
    queue(*listening_, std::move(message));
  } else {
    if (unsent_.size() == max_unsent) unsent_.erase(unsent_.begin());
    unsent_.push_back(std::move(message));
  }
}

Task<> HttpStreams::backlog_below(std::size_t bytes) {
  while (backlog_ >= bytes) co_await written_.changed();
}

void HttpStreams::queue(Response& response, std::string message) {
  if (response.state == ResponseState::gone) return;
  response.add_message(std::move(message));
  if (response.state == ResponseState::kept) {
    recount(response);
  } else {
    count_as(response, response.counted_bytes + response.events.back().size());
  }
  response.changed.notify();
}

}  // namespace toolgate::mcp
