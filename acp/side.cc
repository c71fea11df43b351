#include "acp/side.h"

#include "base/digest.h"
#include "base/log.h"
#include "base/scope_exit.h"

namespace toolgate::acp {

Side::Side(rpc::Transport& transport, std::string name, Handler handler)
    : transport_(transport),
      name_(std::move(name)),
      handler_(std::move(handler)),
      own_ids_(format("toolgate-{}-", random_hex(8))) {}

Task<> Side::run(Side& other) {
  other_ = &other;
  return transport_.receive(*this);
}

void Side::respond(std::string_view id, const rpc::Reply& reply) {
  transport_.send(rpc::write_response(id, reply));
}

void Side::notify(std::string_view method, std::string_view params) {
  transport_.send(rpc::write_notification(method, params));
}

Task<rpc::Reply> Side::request(std::string method, std::string params) {
  const std::string id = format("{}{}", own_ids_, ++requests_);
  const Future<rpc::Reply> reply = awaited_[id];
  transport_.send(rpc::write_request(json_quote(id), method, params));
  const ScopeExit cancel([&] {
    if (awaited_.erase(id) > 0)
      notify("$/cancel_request", JsonObject().string("requestId", id).take());
  });
  co_return co_await reply;
}

void Side::on_message(std::string_view text, const rpc::LanePtr& lane) {
  using enum rpc::MessageKind;
  const auto message = rpc::read_message(text);
  if (!message) {
    refuse(message.error());
    return;
  }
  const std::string id = message->id.text();
  if (message->kind == batch) {
    for (const Json each : message->body.elements()) on_message(each.raw(), lane);
  } else if (!id.starts_with(own_ids_) || !message->method.empty()) {
    handler_(text, *message);
  } else if (const auto awaited = awaited_.extract(id)) {
    std::string body(message->body.raw());
    awaited.mapped().resolve(message->kind == result ? rpc::Reply(std::move(body))
                                                     : std::unexpected(rpc::RpcError{body}));
  }
}

void Side::on_oversize(std::string_view head, std::string_view tail) {
  refuse(rpc::oversize_message(head, tail));
}

void Side::refuse(const rpc::Unreadable& bad) {
  const std::string problem = format("{} sent a line that was skipped: {}", name_, bad.problem);
  log_line(problem);
  if (bad.id.is_missing()) return;
  (bad.is_response ? other_ : this)
      ->respond(bad.id.raw(), rpc_error(bad.code, "toolgate: " + problem));
}

}  // namespace toolgate::acp
