#include "mcp/http_client_transport.h"

#include <algorithm>

#include "base/log.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "mcp/eras.h"
#include "rpc/message.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view event_stream_type = "text/event-stream";
constexpr std::string_view initialized_method = "notifications/initialized";
constexpr Duration usual_pause = 1s;
constexpr Duration longest_pause = 30s;
constexpr Duration endpoint_patience = 5s;
constexpr int max_failed_resumptions = 5;

bool is_event_stream(const Result<HttpAnswer>& answer) {
  return answer && answer->head.status == 200 && answer->head.media_type() == event_stream_type;
}

// The specification says 404, but many servers say 400.
bool may_mean_lost_session(int status) {
  return status == 404 || status == 400;
}

bool may_mean_older_transport(int status) {
  return may_mean_lost_session(status) || status == 405;
}

// Some services put a key into the path.
std::string shown_place(const WebUrl& url) {
  constexpr std::size_t shortest_key = 20;
  const std::string path = url.path();
  std::vector<std::string_view> names = split(path, '/');
  std::ranges::replace_if(names, [](auto name) { return name.size() >= shortest_key; }, "...");
  return url.origin() + join(names, "/");
}

Duration pause_before(const Resumption& resumption, int failures) {
  const Duration pause = std::max<Duration>(resumption.pause.value_or(usual_pause), 10ms);
  return std::min(pause * (1 << std::min(failures, 12)), longest_pause);
}

}  // namespace

HttpClientTransport::HttpClientTransport(WebUrl url, HttpHead fields,
                                         std::unique_ptr<Authorizer> authorizer)
    : url_(std::move(url)),
      fields_(std::move(fields)),
      client_({.max_unread_bytes = rpc::max_message_bytes, .spares_libcurl_on_loopback = true}),
      authorizer_(std::move(authorizer)) {}

Task<> HttpClientTransport::end_session() {
  if (authorizer_) co_await within(8s, authorizer_->settle());
  if (session_.empty() || has_lost_server_) co_return;
  HttpHead head = head_for("DELETE");
  if (!last_token_.empty()) head.set("Authorization", last_token_);
  co_await within(1s, client_.send(url_, std::move(head)));
}

Task<> HttpClientTransport::receive(Receiver& receiver) {
  receiver_ = &receiver;
  while (!has_lost_server_) co_await lost_.changed();
  co_await within(longest_pause, until_calls_end());
}

Task<> HttpClientTransport::until_calls_end() {
  while (calls_ > 0) co_await changed_.changed();
}

void HttpClientTransport::send(std::string message) {
  const Json view = Json::trusted(message);
  Sent sent{.method = view["method"].text()};
  if (!sent.method.empty()) sent.id = view["id"].raw();
  if (sent.method == "notifications/cancelled") {
    tasks_.start(drop(std::string(view["params"]["requestId"].raw())));
    if (is_stateless_) return;  // There, closing the request's stream says it.
  }
  if (!sent.id.empty()) {
    const Json params = view["params"];
    is_stateless_ = is_stateless(sent.method, params);
    if (is_stateless_) sent.stateless_head = stateless_head_for(sent.method, params);
  }
  if (sent.method == initialized_method) is_opening_ = true;

  const std::string id = sent.id;
  if (!id.empty()) requests_[id] = 0;
  const TaskSet::Id task = tasks_.start(post(std::move(message), std::move(sent)));
  if (const auto running = requests_.find(id); running != requests_.end()) running->second = task;
}

Task<> HttpClientTransport::backlog_below(std::size_t bytes) {
  while (backlog_ >= bytes) co_await changed_.changed();
}

HttpHead HttpClientTransport::head_for(std::string method) const {
  constexpr std::size_t usual_fields = 12;
  HttpHead head = fields_;
  head.fields.reserve(usual_fields);
  head.method = std::move(method);
  head.set("Accept",
           head.method == "GET" ? "text/event-stream" : "application/json, text/event-stream");
  if (head.method == "POST") head.set("Content-Type", "application/json");
  if (!session_.empty()) head.set(std::string(session_header), session_);
  if (!version_.empty()) head.set(std::string(version_header), version_);
  return head;
}

HttpHead HttpClientTransport::stateless_head_for(const std::string& method, Json params) const {
  HttpHead head = head_for("POST");
  const auto tool = method == "tools/call" && !mirrored_.empty()
                        ? mirrored_.find(params["name"].text())
                        : mirrored_.end();
  add_mirrored_headers(head, method, params,
                       tool == mirrored_.end() ? MirroredArguments() : tool->second);
  return head;
}

Task<> HttpClientTransport::post(std::string message, Sent sent) {
  const std::size_t size = message.size();
  const bool opens = sent.method == initialized_method;
  const std::size_t call = sent.id.empty() || sent.method == rpc::listen_method ? 0 : 1;
  calls_ += call;
  backlog_ += size;
  const ScopeExit done([&] {
    calls_ -= call;
    backlog_ -= size;
    requests_.erase(sent.id);
    if (opens) is_opening_ = false;
    changed_.notify();
  });
  while (is_opening_ && !opens) co_await changed_.changed();

  const Result<> outcome = co_await exchange(std::move(message), sent);
  if (awaits(sent) && !(endpoint_ && outcome)) {
    receiver_->on_lost(Json::trusted(sent.id),
                       outcome ? "its stream ended before the answer; the request may have run"
                               : outcome.error().message);
  }
  if (!opens || endpoint_) co_return;
  const Future<> is_open;
  tasks_.start(follow_stream(is_open));
  co_await within(500ms, wait_for(is_open));  // Or what the first request sets off could be missed.
}

Task<Result<>> HttpClientTransport::exchange(std::string message, Sent& sent) {
  const bool stateless = sent.stateless_head.has_value();
  HttpHead head = stateless ? std::move(*sent.stateless_head) : head_for("POST");
  const std::string opening = sent.method == "initialize" ? message : "";
  auto answer = co_await request(std::move(head), std::move(message));
  if (!answer) co_return std::unexpected(answer.error());
  if (answer->head.status >= 300) {
    const Result<> refused = co_await read_refusal(*answer, sent);
    if (opening.empty() || !awaits(sent) || !may_mean_older_transport(answer->head.status))
      co_return refused;
    co_return co_await fall_back_to_sse(opening, refused.error());
  }
  if (endpoint_) {
    co_await within(1s, answer->read_all(4096));
    co_return Result<>();
  }
  if (sent.method == "initialize") session_ = answer->head.find(session_header).value_or("");

  if (!is_event_stream(answer)) {
    const Result<std::string> body = co_await answer->read_all(rpc::max_message_bytes);
    if (!body) co_return fail("{}; the request may have run", body.error().message);
    if (awaits(sent) && answer->head.media_type() != "application/json")
      co_return fail("it answered with \"{}\", and so is no MCP endpoint",
                     visible(cut(answer->head.media_type(), 80)));
    if (awaits(sent)) deliver(*body, sent);
    co_return Result<>();
  }

  Result<> outcome = co_await read_events(*answer, sent);
  for (int failures = 0; awaits(sent) && !stateless && !sent.resumption.last_id.empty() &&
                         failures < max_failed_resumptions;) {
    co_await sleep_for(pause_before(sent.resumption, failures));
    auto resumed = co_await open_stream(sent.resumption);
    if (resumed && !is_event_stream(resumed)) break;
    failures = resumed ? 0 : failures + 1;
    if (resumed) outcome = co_await read_events(*resumed, sent);
  }
  co_return outcome;
}

// Only a request that was turned away unread goes out a second time: for its token, or its path.
Task<Result<HttpAnswer>> HttpClientTransport::request(HttpHead head, std::string body) {
  WebUrl& url = endpoint_ ? *endpoint_ : url_;
  for (bool was_renewed = false, was_moved = false;;) {
    std::string token;
    if (authorizer_) token = co_await authorizer_->authorization();
    if (!token.empty()) head.set("Authorization", last_token_ = token);
    auto answer = co_await client_.send(url, head, body);
    // Whatever answers there next may have other tools.
    if (!answer && is_stateless_ && has_had_answer_) lose_server();
    if (!answer) co_return answer;
    has_had_answer_ = true;

    const int status = answer->head.status;
    const bool wants_token =
        status == 401 || (status == 403 && answer->head.find("WWW-Authenticate"));
    if (wants_token && authorizer_ && !std::exchange(was_renewed, true)) {
      const Result<> renewed = co_await authorizer_->renew(answer->head, token);
      if (!renewed) co_return std::unexpected(renewed.error());
      continue;
    }
    if (status != 307 && status != 308) co_return answer;
    const auto place = WebUrl::parse(url.resolve(answer->head.find("Location").value_or("")));
    if (!place || place->origin() != url_.origin() || std::exchange(was_moved, true))
      co_return answer;
    url = *place;
  }
}

Task<Result<>> HttpClientTransport::read_refusal(HttpAnswer& answer, const Sent& sent) {
  const int status = answer.head.status;
  const Result<std::string> read = co_await answer.read_all(rpc::max_message_bytes);
  const std::string body = read.value_or("");
  const Json response = Json::parse(body).value_or(Json());
  const bool is_answer = !sent.id.empty() && response["id"].raw() == sent.id;
  if (!session_.empty() && may_mean_lost_session(status)) {
    bool never_ran = false;
    if (!sent.id.empty()) never_ran = co_await is_session_lost();
    if (never_ran) {
      receiver_->on_never_ran(Json::trusted(sent.id),
                              "it had lost the session, so the request did not run; try again");
    }
    if (never_ran || (status == 404 && !is_answer)) lose_server();
  }
  if (is_answer) deliver(body, sent);
  if (const auto place = answer.head.find("Location"); place && status < 400)
    co_return fail("it has moved to {}; if you trust that, make it the URL",
                   visible(cut(*place, 300)));
  const std::string detail = response["error"]["message"].string().value_or(answer.head.reason);
  co_return fail("{} answered with the status {}{}", shown_place(url_), status,
                 detail.empty() ? "" : format(" ({})", visible(cut(detail, 300))));
}

Task<Result<>> HttpClientTransport::fall_back_to_sse(std::string opening, Error refusal) {
  const Resumption from_start;
  auto stream = co_await within(endpoint_patience, open_stream(from_start));
  if (stream && !*stream) co_return std::unexpected(stream->error());
  if (!stream || !is_event_stream(*stream)) co_return std::unexpected(refusal);
  const TaskSet::Id following = tasks_.start(follow_only_stream(std::move(**stream)));
  co_await within(endpoint_patience, until_endpoint());
  if (!endpoint_) {
    tasks_.cancel(following);
    co_return fail("{}, and its stream named no endpoint at the same origin", refusal.message);
  }
  HttpHead head = head_for("POST");
  auto answer = co_await request(std::move(head), std::move(opening));
  if (!answer) co_return std::unexpected(answer.error());
  if (answer->head.status < 300) co_return Result<>();
  co_return fail("its endpoint answered with the status {}", answer->head.status);
}

Task<> HttpClientTransport::until_endpoint() {
  while (!endpoint_) co_await changed_.changed();
}

// The stream is the session.
Task<> HttpClientTransport::follow_only_stream(HttpAnswer stream) {
  Sent nothing{.names_endpoint = true};
  co_await read_events(stream, nothing);
  if (endpoint_) lose_server();
}

// Headers and tokens go there too, so no other origin will do.
void HttpClientTransport::take_endpoint(const std::string& reference) {
  const auto named = WebUrl::parse(url_.resolve(reference));
  if (named && named->origin() == url_.origin()) endpoint_ = *named;
  changed_.notify();
}

// A request's own status may be about what it asked for, so only that of a ping tells.
Task<bool> HttpClientTransport::is_session_lost() {
  HttpHead head = head_for("POST");
  const std::string id = format(R"("session {}")", ++pings_);
  const auto answer = co_await request(std::move(head), rpc::write_request(id, "ping", ""));
  const bool is_refused = answer && may_mean_lost_session(answer->head.status);
  co_return is_refused;
}

Task<Result<>> HttpClientTransport::read_events(HttpAnswer& answer, Sent& sent) {
  EventReader events(rpc::max_message_bytes, sent.resumption, [&](Line data) {
    data.is_oversize() ? receiver_->on_oversize(data.text, data.tail) : deliver(data.text, sent);
  });
  while (sent.method.empty() || awaits(sent)) {
    if (downstream_ != nullptr && downstream_->backlog() >= rpc::max_message_bytes)
      co_await downstream_->backlog_below(rpc::max_message_bytes);
    const Result<std::string> bytes = co_await answer.read();
    if (!bytes) co_return fail("{}; the request may have run", bytes.error().message);
    if (bytes->empty()) co_return Result<>();
    events.feed(*bytes);
    if (sent.names_endpoint && !endpoint_ && !events.endpoint().empty())
      take_endpoint(events.endpoint());
  }
  co_await within(1s, answer.read_all(4096));  // Its end frees the connection for another request.
  co_return Result<>();
}

Task<Result<HttpAnswer>> HttpClientTransport::open_stream(const Resumption& resumption) {
  HttpHead head = head_for("GET");
  if (!resumption.last_id.empty()) head.set("Last-Event-ID", resumption.last_id);
  return request(std::move(head), "");
}

// For what a server with a session sends outside any request.
Task<> HttpClientTransport::follow_stream(Future<> is_open) {
  Sent nothing;
  bool has_had_one = false;
  for (int failures = 0;; ++failures) {
    auto stream = co_await open_stream(nothing.resumption);
    is_open.resolve();
    if (is_event_stream(stream)) {
      has_had_one = true;
      failures = 0;
      co_await read_events(*stream, nothing);
    } else if (const int status = stream ? stream->head.status : 503;
               status < 500 && status != 408 && status != 409 && status != 429) {
      if (has_had_one && !session_.empty() && may_mean_lost_session(status)) lose_server();
      co_return;
    }
    co_await sleep_for(pause_before(nothing.resumption, failures));
  }
}

// Not at once, since that request's own task may be what cancels it.
Task<> HttpClientTransport::drop(std::string id) {
  co_await idle();
  if (const auto running = requests_.find(id); running != requests_.end())
    tasks_.cancel(running->second);
}

void HttpClientTransport::deliver(std::string_view text, const Sent& sent) {
  const bool lists_tools = is_stateless_ && sent.method == "tools/list";
  const Json response =
      lists_tools || sent.method == "initialize" ? Json::parse(text).value_or(Json()) : Json();
  if (const auto version = response["result"]["protocolVersion"].string(); version && !lists_tools)
    version_ = *version;
  if (lists_tools && response["result"]["tools"].is_array()) {
    receiver_->on_message(with_valid_tools(response), nullptr);
  } else {
    receiver_->on_message(text, nullptr);
  }
}

std::string HttpClientTransport::with_valid_tools(Json response) {
  const Json tools = response["result"]["tools"];
  std::vector<std::string> valid;
  for (const Json tool : tools.elements()) {
    const std::string name = tool["name"].text();
    auto arguments = mirrored_arguments(tool);
    if (!arguments) {
      log_line(format("the tool {} of {} is left out: {}", name, url_.origin(),
                      arguments.error().message));
      continue;
    }
    valid.emplace_back(tool.raw());
    mirrored_.erase(name);
    if (!arguments->empty()) mirrored_[name] = std::move(*arguments);
  }
  return response.replacing(tools, json_array(valid));
}

bool HttpClientTransport::awaits(const Sent& sent) const {
  return !sent.id.empty() && receiver_->awaits(Json::trusted(sent.id));
}

void HttpClientTransport::lose_server() {
  has_lost_server_ = true;
  lost_.notify();
}

}  // namespace toolgate::mcp
