// One end of a JSON-RPC connection, in either role: ids, batches, progress and cancellation.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/async/event_loop.h"
#include "base/json.h"
#include "rpc/caller.h"
#include "rpc/message.h"
#include "rpc/reply.h"
#include "rpc/transport.h"

namespace toolgate::rpc {

// Takes the params of a progress notification, whatever token they hold. Empty if nobody listens.
using Progress = std::function<void(Json params)>;

struct Request {
  std::string method;
  std::string params_text;  // An object, or empty.
  Progress progress;
  std::string id;
  Caller* caller = nullptr;        // Of a stateless request, or a task.
  Transport* transport = nullptr;  // That it came from, if any.
  LanePtr lane;

  Json params() const { return Json::trusted(params_text); }
  // Waits until its sender is there to take an answer. False if it never will be.
  Task<bool> until_attended() const;
  // To its sender, about this request, which must have come over a transport.
  void notify(std::string_view name, std::string_view params) const;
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

  // For messages that do not come by `run`.
  Transport::Receiver& receiver() { return *this; }

  void number_from(std::int64_t id) { last_id_ = id; }
  // Destroying the task cancels the request.
  Task<Reply> request(std::string method, std::string params, Progress progress = {});
  void notify(std::string_view method, std::string_view params = {}, const LanePtr& lane = nullptr);

  // From now on a request fails after so long with no progress. The time in which the other side
  // waits for an answer of its own does not count.
  void limit_silence(Duration limit, ExcusedTime excused);

  // Fails each request that waits for an answer, and all later ones.
  void close(std::string_view reason);

  bool is_closed() const { return closed_because_.has_value(); }
  // Whether a request other than a listen waits for its answer.
  bool is_waiting() const;
  Task<> all_answered();
  void abandon_requests() { answering_.cancel_all(); }

 private:
  struct Outgoing {
    Future<Reply> reply;
    Progress progress;
    std::chrono::steady_clock::time_point last_sign;  // Of life.
    bool is_endless = false;
  };
  class Batch;

  void on_message(std::string_view text, const LanePtr& lane) override;
  bool awaits(Json id) const override { return outgoing_.contains(id.integer().value_or(0)); }
  void on_lost(Json id, std::string_view why) override;
  void on_never_ran(Json id, std::string_view why) override;
  void on_oversize(std::string_view head, std::string_view tail) override;

  void on_batch(Json messages, const LanePtr& outer);
  void on_request(Message message, const LanePtr& lane);
  void on_notification(const Message& message);
  void on_unreadable(const Unreadable& bad, std::string_view text, const LanePtr& lane);

  Task<> answer(Request request);
  Task<> end_silent_requests(Duration limit, ExcusedTime excused);
  void cancel(std::int64_t id);
  Progress progress_for(Json token, const LanePtr& lane);
  void respond(std::string_view id, const Reply& reply, const LanePtr& lane);
  void settle(Json id, Reply reply);
  void send(std::string message);

  Transport& transport_;
  Handler& handler_;
  Other other_;
  std::string name_;
  std::optional<std::string> closed_because_;

  std::int64_t last_id_ = 0;
  std::int64_t last_id_when_asked_ = 0;  // No later request can be what the other side asks for.
  std::unordered_map<std::int64_t, Outgoing> outgoing_;

  std::unordered_map<std::string, TaskSet::Id> incoming_;
  std::size_t incoming_bytes_ = 0;
  std::size_t batched_bytes_ = 0;  // Of responses that wait for the rest of their batch.
  std::chrono::steady_clock::time_point last_answer_;
  Condition answered_;
  TaskSet watchdog_;
  TaskSet answering_;
};

}  // namespace toolgate::rpc
