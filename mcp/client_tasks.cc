// How the client follows a server's task to its result, in the core's form and in the extension's.
#include <algorithm>

#include "base/scope_exit.h"
#include "base/text.h"
#include "mcp/client.h"
#include "mcp/eras.h"

namespace toolgate::mcp {
namespace {

constexpr int max_failed_polls = 5;

std::string status_of_task(Json task) {
  return task["status"].text();
}

bool is_under_way(Json task) {
  const std::string status = status_of_task(task);
  return status == "working" || status == "input_required";
}

// The call has run, whatever became of a request about it, and so must not be sent again.
rpc::Reply about_started_call(rpc::Reply reply) {
  if (reply || !reply.error().undelivered) return reply;
  return rpc::delivery_error(
      reply.error().never_ran
          ? "the server lost its session while the call was a task there; it may have run"
          : reply.error().message());
}

Task<> request_unheeded(rpc::Peer& server, std::string method, std::string params) {
  co_await within(std::chrono::seconds(30), server.request(std::move(method), std::move(params)));
}

}  // namespace

// If it is destroyed while the task is under way, that is cancelled.
class Client::Followed {
 public:
  Followed(Client& client, std::string task, const std::string& params, OnBehalf behalf)
      : client_(client),
        task_(std::move(task)),
        id_(state()["taskId"].text()),
        params_(Json::trusted(params).with("taskId", json_quote(id_))),
        behalf_(std::move(behalf)) {
    client.followed_[id_] = this;
  }
  Followed(const Followed&) = delete;
  Followed& operator=(const Followed&) = delete;
  ~Followed() {
    meanwhile.cancel_all();
    client_.followed_.erase(id_);
    if (is_under_way(state()) && !result && !client_.peer_.is_closed())
      client_.tasks_.start(request_unheeded(client_.peer_, "tasks/cancel", params_));
  }

  Json state() const { return Json::trusted(task_); }
  const std::string& params() const { return params_; }

  // Waits as long as the server asks, or until there is news, and gets the next state.
  Task<rpc::Reply> poll() {
    tell_caller();
    const Json wanted = state()[client_.is_stateless_ ? "pollIntervalMs" : "pollInterval"];
    const Duration pause(std::clamp<std::int64_t>(wanted.integer().value_or(1000), 20, 20'000));
    for (int failures = 1;; ++failures) {
      co_await within(pause, wait_for(news.changed()));
      if (result) co_return "{}";
      rpc::Reply reply = co_await client_.peer_.request("tasks/get", params_);
      if (reply) task_ = *reply;
      if (reply || result) co_return "{}";
      if (!reply.error().undelivered || client_.peer_.is_closed() || failures == max_failed_polls)
        co_return about_started_call(std::move(reply));
    }
  }

  Task<> fetch_result() {
    result = co_await client_.peer_.request(std::string(rpc::task_result_method), params_);
    news.notify();
  }

  // It lasts no longer than the call, whose caller it names.
  Task<> answer(rpc::Request request, Future<rpc::Reply> reply) {
    const ScopeExit end([&] { reply.resolve(rpc::delivery_error("its task has ended")); });
    request.caller = behalf_.caller;
    rpc::Reply answered = co_await client_.handler_.on_request(request);
    reply.resolve(std::move(answered));
  }

  std::optional<rpc::Reply> result;  // Only in the core's form.
  Condition news;
  TaskSet meanwhile;

 private:
  // A client with no tasks would give up on a call that shows no progress.
  void tell_caller() {
    if (behalf_.caller != nullptr) behalf_.caller->go_on_as_task();
    if (!behalf_.progress) return;
    JsonObject progress;
    progress.integer("progress", ++polls_);
    if (const auto message = state()["statusMessage"].string())
      progress.string("message", *message);
    const std::string text = progress.take();
    behalf_.progress(Json::trusted(text));
  }

  Client& client_;
  std::string task_;
  std::string id_;
  std::string params_;
  OnBehalf behalf_;
  std::int64_t polls_ = 0;
};

// Only a request that names the task can cancel it, so this outlasts a call that is cancelled.
Task<> Client::make_task(std::string params, Future<rpc::Reply> made) {
  rpc::Reply reply = co_await peer_.request("tools/call", std::move(params));
  const Json id = reply ? Json::trusted(*reply)["task"]["taskId"] : Json();
  if (made.is_resolved() && id.string())
    tasks_.start(
        request_unheeded(peer_, "tasks/cancel", JsonObject().raw("taskId", id.raw()).take()));
  made.resolve(std::move(reply));
}

Task<rpc::Reply> Client::call_as_task(std::string params, OnBehalf behalf) {
  const Future<rpc::Reply> making;
  const ScopeExit give_up([&] { making.resolve(); });
  params = without_meta(Json::trusted(params), "progressToken");
  tasks_.start(make_task(Json::trusted(params).with("task", "{}"), making));
  rpc::Reply made = co_await making;
  const Json created = made ? Json::trusted(*made)["task"] : Json();
  if (!created["taskId"].string()) co_return made;

  Followed task(*this, std::string(created.raw()), "{}", std::move(behalf));
  // The server asks its questions while that request waits.
  for (bool is_fetching = false; !task.result;) {
    if (status_of_task(task.state()) != "working" && !std::exchange(is_fetching, true))
      task.meanwhile.start(task.fetch_result());
    const rpc::Reply polled = co_await task.poll();
    if (!polled) co_return polled;
  }
  if (!*task.result) co_return about_started_call(std::move(*task.result));
  co_return without_meta(Json::trusted(**task.result), meta::task);
}

Task<rpc::Reply> Client::follow_task(std::string task, std::string capabilities, OnBehalf behalf) {
  rpc::Caller* caller = behalf.caller;
  Followed followed(*this, std::move(task), stateless_params(Json(), capabilities, ""),
                    std::move(behalf));
  std::set<std::string> answered;
  do {
    JsonObject fresh;
    for (const auto& [key, request] : followed.state()["inputRequests"].members()) {
      if (answered.insert(key).second) fresh.raw(key, request.raw());
    }
    if (const std::string requests = fresh.take(); requests != "{}") {
      rpc::Reply reply = co_await gather_input(Json::trusted(requests), caller);
      if (!reply) co_return reply;
      reply = co_await peer_.request(
          "tasks/update", Json::trusted(followed.params()).with("inputResponses", *reply));
      if (!reply) co_return about_started_call(std::move(reply));
    }
    const rpc::Reply polled = co_await followed.poll();
    if (!polled) co_return polled;
  } while (is_under_way(followed.state()));

  const Json ended = followed.state();
  if (ended["result"].is_object()) co_return plain_result(ended["result"]);
  if (ended["error"].is_object())
    co_return std::unexpected(rpc::RpcError{std::string(ended["error"].raw())});
  co_return rpc::delivery_error(format("the server's task ended as \"{}\", with no result",
                                       visible(cut(status_of_task(ended), 40))));
}

Task<rpc::Reply> Client::answer_for_task(const rpc::Request& request) {
  const auto task = followed_.find(request.params()["_meta"][meta::task]["taskId"].text());
  if (task == followed_.end()) return handler_.on_request(request);
  const Future<rpc::Reply> reply;
  task->second->meanwhile.start(
      task->second->answer({.method = request.method,
                            .params_text = without_meta(request.params(), meta::task),
                            .id = "server"},
                           reply));
  return wait_for(reply);
}

void Client::on_task_status(Json params) {
  const auto task = followed_.find(params["taskId"].text());
  if (task != followed_.end()) task->second->news.notify();
}

}  // namespace toolgate::mcp
