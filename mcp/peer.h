// One end of a JSON-RPC connection, in either role: ids, batches, progress and cancellation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/async/future.h"
#include "base/async/task.h"
#include "base/json.h"
#include "mcp/message.h"
#include "mcp/reply.h"
#include "mcp/transport.h"

namespace toolgate::mcp {

// Takes the params of a progress notification, whatever token they hold. Empty if nobody listens.
using Progress = std::function<void(Json params)>;

struct Request {
  std::string method;
  std::string params_text;  // An object, or empty.
  Progress progress;

  Json params() const { return Json::trusted(params_text); }
};

class Peer final : Transport::Receiver {
 public:
  class Handler {
   public:
    // The request outlives the task. When the sender cancels, the task is destroyed.
    virtual Task<Reply> on_request(const Request& request) = 0;
    virtual void on_notification(std::string_view method, Json params) = 0;

   protected:
    ~Handler() = default;
  };

  // A server is told when it sent a line that is no request at all only in the log: many print
  // stray text, and would not understand an answer.
  enum class Other : std::uint8_t { client, server };

  // `name` is what messages call the other side.
  Peer(Transport& transport, Handler& handler, Other other, std::string name);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  // Handles messages until the other side ends.
  Task<> run() { return transport_.receive(*this); }

  // Destroying the task cancels the request.
  Task<Reply> request(std::string method, std::string params, Progress progress = {});
  void notify(std::string_view method, std::string_view params = {});

  // Fails each request that waits for an answer, and all later ones.
  void close(std::string_view reason);

  Task<> all_answered();
  void abandon_requests() { answering_.cancel_all(); }

 private:
  struct Outgoing {
    Future<Reply> reply;
    Progress progress;
  };
  class Batch;
  using BatchPtr = std::shared_ptr<Batch>;

  void on_message(std::string_view text) override { dispatch(text, nullptr); }
  void on_oversize(std::string_view head, std::string_view tail) override;

  void dispatch(std::string_view text, const BatchPtr& batch);
  void on_batch(Json messages, const BatchPtr& outer);
  void on_request(Message message, const BatchPtr& batch);
  void on_notification(const Message& message);
  void on_unreadable(const Unreadable& bad, std::string_view text, const BatchPtr& batch);

  Task<> answer(std::string id, Request request, BatchPtr batch);
  Progress progress_for(Json token);
  void respond(std::string_view id, const Reply& reply, const BatchPtr& batch);
  void settle(Json id, Reply reply);
  void send(std::string message);

  Transport& transport_;
  Handler& handler_;
  Other other_;
  std::string name_;
  std::optional<std::string> closed_because_;

  std::int64_t last_id_ = 0;
  std::unordered_map<std::int64_t, Outgoing> outgoing_;

  std::unordered_map<std::string, TaskSet::Id> incoming_;
  std::size_t incoming_bytes_ = 0;
  Condition answered_;
  TaskSet answering_;
};

}  // namespace toolgate::mcp
