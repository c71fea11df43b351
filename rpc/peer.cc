#include "rpc/peer.h"

#include <algorithm>
#include <vector>

#include "base/json_scanner.h"
#include "base/log.h"
#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate::rpc {
namespace {

// Bounds both what unanswered requests hold, and what is queued for a side that does not read.
constexpr std::size_t max_held_bytes = 4 * max_message_bytes;
constexpr std::size_t request_overhead_bytes = 4096;
constexpr std::size_t max_batch_size = 1024;

}  // namespace

// Collects the responses to a batch, and sends them when its last request lets go of it.
class Peer::Batch final : public Lane {
 public:
  Batch(Peer& peer, LanePtr outer) : peer_(peer), outer_(std::move(outer)) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() override {
    peer_.batched_bytes_ -= bytes_;
    if (responses_.empty()) return;
    std::string all = json_array(std::exchange(responses_, {}));
    outer_ ? outer_->answer(std::move(all)) : peer_.send(std::move(all));
  }

  void send(std::string message) override {
    outer_ ? outer_->send(std::move(message)) : peer_.send(std::move(message));
  }
  Task<bool> until_heard() override { return outer_ ? outer_->until_heard() : ready(true); }
  void answer(std::string response) override {
    if (peer_.batched_bytes_ + response.size() > max_message_bytes) {
      const std::string problem = format(
          "this request was handled, but its reply would pass the limit of {} MiB for the "
          "replies that batches hold; send such requests singly",
          max_message_bytes >> 20U);
      response = write_response(Json::trusted(response)["id"].raw(),
                                rpc_error(ErrorCode::internal_error, problem));
      response.shrink_to_fit();
    }
    bytes_ += response.size();
    peer_.batched_bytes_ += response.size();
    responses_.push_back(std::move(response));
  }

 private:
  Peer& peer_;
  LanePtr outer_;
  std::vector<std::string> responses_;
  std::size_t bytes_ = 0;
};

Task<bool> Request::until_attended() const {
  if (caller != nullptr) co_await caller->until_attended();
  if (!lane) co_return true;
  co_return co_await lane->until_heard();
}

void Request::notify(std::string_view name, std::string_view params) const {
  std::string message = write_notification(name, params);
  lane ? lane->send(std::move(message)) : transport->send(std::move(message));
}

Peer::Peer(Transport& transport, Handler& handler, Other other, std::string name)
    : transport_(transport), handler_(handler), other_(other), name_(std::move(name)) {}

Peer::~Peer() {
  close(name_ + " was disconnected");
}

Task<Reply> Peer::request(std::string method, std::string params, Progress progress) {
  if (closed_because_) co_return delivery_error(*closed_because_);
  if (transport_.backlog() >= max_message_bytes) {
    co_return delivery_error(format("{} is not reading: more than {} MiB already wait for it",
                                    name_, max_message_bytes >> 20U));
  }
  const std::int64_t id = ++last_id_;
  const std::string id_text = std::to_string(id);
  // Tokens from several senders could clash here, so the id stands in for them.
  const Json view = Json::trusted(params);
  if (const Json token = progress ? view["_meta"]["progressToken"] : Json(); !token.is_missing()) {
    params = view.replacing(token, id_text);
  }

  const Future<Reply> reply;
  outgoing_.emplace(
      id, Outgoing{.reply = reply,
                   .progress = std::move(progress),
                   .last_sign = std::chrono::steady_clock::now(),
                   .is_endless = method == listen_method || method == task_result_method});
  send(write_request(id_text, method, std::exchange(params, {})));
  // An unresolved reply proves that the peer still exists.
  const ScopeExit cancel_if_abandoned([&] {
    if (reply.is_resolved()) return;
    outgoing_.erase(id);
    if (method != "initialize" && method != discover_method) cancel(id);
  });
  co_return co_await reply;
}

void Peer::cancel(std::int64_t id) {
  notify("notifications/cancelled", JsonObject().integer("requestId", id).take());
}

void Peer::notify(std::string_view method, std::string_view params, const LanePtr& lane) {
  std::string message = write_notification(method, params);
  lane ? lane->send(std::move(message)) : send(std::move(message));
}

void Peer::limit_silence(Duration limit, ExcusedTime excused) {
  watchdog_.cancel_all();
  watchdog_.start(end_silent_requests(limit, std::move(excused)));
}

// One timer for all, so that a call does not pay for its own.
Task<> Peer::end_silent_requests(Duration limit, ExcusedTime excused) {
  for (Duration known = excused();;) {
    const auto now = std::chrono::steady_clock::now();
    if (const Duration total = excused(); std::exchange(known, total) != total) last_answer_ = now;
    auto next = now + limit;
    std::vector<std::int64_t> silent;
    for (const auto& [id, waiting] : outgoing_) {
      if (waiting.is_endless || (!incoming_.empty() && id <= last_id_when_asked_)) continue;
      const auto deadline = std::max(waiting.last_sign, last_answer_) + limit;
      if (deadline > now) next = std::min(next, deadline);
      if (deadline <= now) silent.push_back(id);
    }
    for (const std::int64_t id : silent) {
      const std::string id_text = std::to_string(id);
      on_lost(Json::trusted(id_text), format("it gave no answer or progress for {} (call_timeout), "
                                             "so the request was cancelled; it may have run",
                                             describe(limit)));
      cancel(id);
    }
    co_await sleep_for(std::chrono::ceil<Duration>(next - now));
  }
}

bool Peer::is_waiting() const {
  return std::ranges::any_of(outgoing_, [](const auto& entry) { return !entry.second.is_endless; });
}

void Peer::on_lost(Json id, std::string_view why) {
  settle(id, delivery_error(format("{}: {}", name_, why)));
}

void Peer::on_never_ran(Json id, std::string_view why) {
  auto error = delivery_error(format("{}: {}", name_, why));
  error.error().never_ran = true;
  settle(id, std::move(error));
}

void Peer::close(std::string_view reason) {
  if (!closed_because_) closed_because_ = reason;
  for (const auto& [id, waiting] : outgoing_) waiting.reply.resolve(delivery_error(reason));
  outgoing_.clear();
}

Task<> Peer::all_answered() {
  while (!incoming_.empty()) co_await answered_.changed();
}

void Peer::on_oversize(std::string_view head, std::string_view tail) {
  on_unreadable(oversize_message(head, tail), head, nullptr);
}

void Peer::on_message(std::string_view text, const LanePtr& lane) {
  auto message = read_message(text);
  if (!message) {
    on_unreadable(message.error(), text, lane);
    return;
  }
  switch (message->kind) {
    case MessageKind::request:
      on_request(std::move(*message), lane);
      break;
    case MessageKind::notification:
      on_notification(*message);
      break;
    case MessageKind::result:
      settle(message->id, std::string(message->body.raw()));
      break;
    case MessageKind::error:
      settle(message->id, std::unexpected(RpcError{std::string(message->body.raw())}));
      break;
    case MessageKind::batch:
      on_batch(message->body, lane);
      break;
  }
}

void Peer::on_batch(Json messages, const LanePtr& outer) {
  std::vector<std::string_view> texts;
  JsonCursor cursor(messages.raw());
  for (JsonRange child; texts.size() <= max_batch_size && cursor.next(child);) {
    texts.push_back(child.value);
  }
  if (dynamic_cast<Batch*>(outer.get()) != nullptr || texts.empty() ||
      texts.size() > max_batch_size) {
    on_unreadable({.code = ErrorCode::invalid_request,
                   .problem = format("a batch holds 1 to {} messages", max_batch_size)},
                  messages.raw(), outer);
    return;
  }
  const LanePtr batch = std::make_shared<Batch>(*this, outer);
  for (const std::string_view text : texts) on_message(text, batch);
}

void Peer::on_request(Message message, const LanePtr& lane) {
  const std::string id(message.id.raw());
  if (message.method == "ping" && message.body["_meta"][protocol_version_key].is_missing()) {
    respond(id, "{}", lane);
  } else if (incoming_bytes_ >= max_held_bytes) {
    const std::string problem =
        format("unanswered requests already hold the limit of {} MiB", max_held_bytes >> 20U);
    respond(id, rpc_error(ErrorCode::internal_error, problem), lane);
  } else if (!incoming_.try_emplace(id).second) {
    respond(id, rpc_error(ErrorCode::invalid_request, "a request with this id is unanswered"),
            lane);
  } else {
    Request request{.method = std::move(message.method),
                    .params_text = std::string(message.body.raw()),
                    .progress = progress_for(message.body["_meta"]["progressToken"], lane),
                    .id = id,
                    .transport = &transport_,
                    .lane = lane};
    const TaskSet::Id task = answering_.start(answer(std::move(request)));
    if (const auto running = incoming_.find(id); running != incoming_.end()) running->second = task;
  }
}

Task<> Peer::answer(Request request) {
  const std::string& id = request.id;
  const std::size_t held = id.size() + request.params_text.size() + request_overhead_bytes;
  incoming_bytes_ += held;
  last_id_when_asked_ = last_id_;
  const ScopeExit forget([&] {
    incoming_bytes_ -= held;
    incoming_.erase(id);
    if (!watchdog_.empty()) last_answer_ = std::chrono::steady_clock::now();
    answered_.notify();
  });
  const Reply reply = co_await handler_.on_request(request);
  respond(id, reply, request.lane);
}

Progress Peer::progress_for(Json token, const LanePtr& lane) {
  if (token.is_missing() || token.type() == Json::Type::null) return {};
  return [this, token = std::string(token.raw()), way = std::weak_ptr(lane)](Json params) {
    notify("notifications/progress", params.with("progressToken", token), way.lock());
  };
}

void Peer::on_notification(const Message& message) {
  if (message.method == "notifications/cancelled") {
    const auto running = incoming_.find(std::string(message.body["requestId"].raw()));
    if (running != incoming_.end()) answering_.cancel(running->second);
  } else if (message.method == "notifications/progress") {
    const auto waiting = outgoing_.find(message.body["progressToken"].integer().value_or(0));
    if (waiting == outgoing_.end()) return;
    waiting->second.last_sign = std::chrono::steady_clock::now();
    if (waiting->second.progress) waiting->second.progress(message.body);
  } else {
    handler_.on_notification(message.method, message.body);
  }
}

void Peer::on_unreadable(const Unreadable& bad, std::string_view text, const LanePtr& lane) {
  log_line(format("{} sent a line that was skipped ({}): {}", name_, bad.problem,
                  visible(cut(text, 200))));
  if (bad.is_response) {
    settle(bad.id, delivery_error(format("{} sent an unreadable reply: {}", name_, bad.problem)));
  } else if (other_ == Other::client || (!bad.id.is_missing() && text.contains("\"method\""))) {
    respond(bad.id.is_missing() ? "null" : bad.id.raw(), rpc_error(bad.code, bad.problem), lane);
  }
}

void Peer::respond(std::string_view id, const Reply& reply, const LanePtr& lane) {
  std::string response = write_response(id, reply);
  if (lane) {
    lane->answer(std::move(response));
  } else {
    send(std::move(response));
  }
}

// A reply that nobody waits for is late, after a cancellation, and is swallowed.
void Peer::settle(Json id, Reply reply) {
  if (const auto waiting = outgoing_.extract(id.integer().value_or(0))) {
    waiting.mapped().reply.resolve(std::move(reply));
  }
}

void Peer::send(std::string message) {
  if (other_ == Other::server && transport_.backlog() >= max_held_bytes) {
    close(name_ + " stopped reading");
  } else {
    transport_.send(std::move(message));
  }
}

}  // namespace toolgate::rpc
