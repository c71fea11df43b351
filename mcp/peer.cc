#include "mcp/peer.h"

#include <vector>

#include "base/json_scanner.h"
#include "base/log.h"
#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

// Bounds both what unanswered requests hold, and what is queued for a side that does not read.
constexpr std::size_t max_held_bytes = 4 * max_message_bytes;
constexpr std::size_t request_overhead_bytes = 4096;
constexpr std::size_t max_batch_size = 1024;

}  // namespace

// Collects the responses to a batch, and sends them when its last request lets go of it.
class Peer::Batch {
 public:
  explicit Batch(Peer& peer) : peer_(peer) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    if (!responses_.empty()) peer_.send(json_array(responses_));
  }

  void add(std::string response) { responses_.push_back(std::move(response)); }

 private:
  Peer& peer_;
  std::vector<std::string> responses_;
};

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
  outgoing_.emplace(id, Outgoing{.reply = reply, .progress = std::move(progress)});
  send(write_request(id_text, method, std::exchange(params, {})));
  // An unresolved reply proves that the peer still exists.
  const ScopeExit cancel_if_abandoned([&] {
    if (reply.is_resolved()) return;
    outgoing_.erase(id);
    if (method == "initialize") return;
    notify("notifications/cancelled", JsonObject().raw("requestId", id_text).take());
  });
  co_return co_await reply;
}

void Peer::notify(std::string_view method, std::string_view params) {
  send(write_notification(method, params));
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

void Peer::dispatch(std::string_view text, const BatchPtr& batch) {
  auto message = read_message(text);
  if (!message) {
    on_unreadable(message.error(), text, batch);
    return;
  }
  switch (message->kind) {
    case MessageKind::request:
      on_request(std::move(*message), batch);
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
      on_batch(message->body, batch);
      break;
  }
}

void Peer::on_batch(Json messages, const BatchPtr& outer) {
  std::vector<std::string_view> texts;
  JsonCursor cursor(messages.raw());
  for (JsonRange child; texts.size() <= max_batch_size && cursor.next(child);) {
    texts.push_back(child.value);
  }
  if (outer || texts.empty() || texts.size() > max_batch_size) {
    on_unreadable({.code = ErrorCode::invalid_request,
                   .problem = format("a batch holds 1 to {} messages", max_batch_size)},
                  messages.raw(), outer);
    return;
  }
  const auto batch = std::make_shared<Batch>(*this);
  for (const std::string_view text : texts) dispatch(text, batch);
}

void Peer::on_request(Message message, const BatchPtr& batch) {
  const std::string id(message.id.raw());
  if (message.method == "ping") {
    respond(id, "{}", batch);
  } else if (incoming_bytes_ >= max_held_bytes) {
    const std::string problem =
        format("unanswered requests already hold the limit of {} MiB", max_held_bytes >> 20U);
    respond(id, rpc_error(ErrorCode::internal_error, problem), batch);
  } else if (!incoming_.try_emplace(id).second) {
    respond(id, rpc_error(ErrorCode::invalid_request, "a request with this id is unanswered"),
            batch);
  } else {
    Request request{.method = std::move(message.method),
                    .params_text = std::string(message.body.raw()),
                    .progress = progress_for(message.body["_meta"]["progressToken"])};
    const TaskSet::Id task = answering_.start(answer(id, std::move(request), batch));
    if (const auto running = incoming_.find(id); running != incoming_.end()) running->second = task;
  }
}

Task<> Peer::answer(std::string id, Request request, BatchPtr batch) {
  const std::size_t held = id.size() + request.params_text.size() + request_overhead_bytes;
  incoming_bytes_ += held;
  const ScopeExit forget([&] {
    incoming_bytes_ -= held;
    incoming_.erase(id);
    answered_.notify();
  });
  const Reply reply = co_await handler_.on_request(request);
  respond(id, reply, batch);
}

Progress Peer::progress_for(Json token) {
  if (token.is_missing() || token.type() == Json::Type::null) return {};
  return [this, token = std::string(token.raw())](Json params) {
    notify("notifications/progress", params.with("progressToken", token));
  };
}

void Peer::on_notification(const Message& message) {
  if (message.method == "notifications/cancelled") {
    const auto running = incoming_.find(std::string(message.body["requestId"].raw()));
    if (running != incoming_.end()) answering_.cancel(running->second);
  } else if (message.method == "notifications/progress") {
    const auto waiting = outgoing_.find(message.body["progressToken"].integer().value_or(0));
    if (waiting != outgoing_.end() && waiting->second.progress) {
      waiting->second.progress(message.body);
    }
  } else {
    handler_.on_notification(message.method, message.body);
  }
}

void Peer::on_unreadable(const Unreadable& bad, std::string_view text, const BatchPtr& batch) {
  log_line(format("{} sent a line that was skipped ({}): {}", name_, bad.problem,
                  visible(cut(text, 200))));
  if (bad.is_response) {
    settle(bad.id, delivery_error(format("{} sent an unreadable reply: {}", name_, bad.problem)));
  } else if (other_ == Other::client || (!bad.id.is_missing() && text.contains("\"method\""))) {
    respond(bad.id.is_missing() ? "null" : bad.id.raw(), rpc_error(bad.code, bad.problem), batch);
  }
}

void Peer::respond(std::string_view id, const Reply& reply, const BatchPtr& batch) {
  std::string response = write_response(id, reply);
  if (batch) {
    batch->add(std::move(response));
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

}  // namespace toolgate::mcp
