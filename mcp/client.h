// The client role, towards a server of either era. Its user speaks as if in a session, and knows no
// tasks: a call that becomes one is followed to its result (client_tasks.cc).
#pragma once

#include <map>
#include <set>
#include <string>

#include "base/async/event_loop.h"
#include "base/named.h"
#include "mcp/handshake.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

// In the core's form.
enum class TaskSupport : std::uint8_t { none, optional, required };
inline constexpr Names<TaskSupport, 3> task_support_names{{"forbidden", "optional", "required"}};

// Whom a request is passed on for.
struct OnBehalf {
  rpc::Progress progress;
  rpc::Caller* caller = nullptr;
  TaskSupport task_support = TaskSupport::none;  // Of the tool that it calls.
};

class Client final : rpc::Peer::Handler {
 public:
  // `handler` gets the server's requests and notifications, in whichever way they came.
  Client(rpc::Transport& transport, rpc::Peer::Handler& handler, std::string name, Hello own);

  rpc::Peer& peer() { return peer_; }

  // Tries the era of its own hello first, and then the other.
  Task<Result<Hello>> open();
  Task<rpc::Reply> request(std::string method, std::string params, OnBehalf behalf = {});
  void notify(std::string_view method);

 private:
  class Followed;

  Task<rpc::Reply> on_request(const rpc::Request& request) override;
  void on_notification(std::string_view method, Json params) override;

  Task<Result<Hello>> negotiate();
  Task<Result<Hello>> discover();
  Task<rpc::Reply> request_statelessly(std::string method, std::string params, OnBehalf behalf);
  std::string plain_result(Json result) const;
  Task<rpc::Reply> call_as_task(std::string params, OnBehalf behalf);
  Task<> make_task(std::string params, Future<rpc::Reply> made);
  Task<rpc::Reply> follow_task(std::string task, std::string capabilities, OnBehalf behalf);
  Task<rpc::Reply> answer_for_task(const rpc::Request& request);
  void on_task_status(Json params);
  Task<rpc::Reply> gather_input(Json requests, rpc::Caller* caller);
  Task<> answer_input(JsonMember wanted, rpc::Caller* caller, rpc::Reply& answer);
  Task<rpc::Reply> subscribe(std::string uri);
  Task<> start_listening(std::string uri, std::string filter);
  Task<> listen(std::string filter, bool is_for_lists);

  rpc::Peer::Handler& handler_;
  Hello own_;
  rpc::Peer peer_;
  bool may_keep_silent_;  // Over HTTP each request gets some answer.
  bool is_stateless_ = false;
  std::string log_level_;
  std::map<std::string, TaskSet::Id> listening_;  // By URI, which is empty for the lists.
  std::set<std::string> unacknowledged_;
  Condition acknowledged_;
  std::map<std::string, Followed*> followed_;  // By the id of the task.
  TaskSet tasks_;
};

}  // namespace toolgate::mcp
