// The tool calls of one session that go on as tasks, in the core's form and in the extension's.
#pragma once

#include <list>

#include "mcp/errand.h"

namespace toolgate::mcp {

class ServedTasks {
 public:
  // `work` must outlive it.
  explicit ServedTasks(const Errand::Work& work) : work_(work) {}

  // The extension's: the answer to the call that became this task, and to a `tasks/` request.
  rpc::Reply keep(std::unique_ptr<Errand> errand);
  rpc::Reply answer(const rpc::Request& request);

  // The core's: a call with `task`, or a `tasks/` request. Questions go to `client`.
  Task<rpc::Reply> start_in_session(const rpc::Request& call, std::string capabilities);
  Task<rpc::Reply> answer_in_session(const rpc::Request& request, rpc::Peer& client);

  std::vector<Errand*> errands() const;
  void abandon();

 private:
  enum class Form : std::uint8_t { core, extension };
  struct Kept {
    std::string id;
    Form form = Form::core;
    std::shared_ptr<Errand> errand;
    std::chrono::system_clock::time_point created = std::chrono::system_clock::now();

    bool has_ended() const { return errand->reply || errand->is_cancelled; }
    std::string_view status() const;
    JsonObject described() const;
  };

  std::expected<Kept, rpc::RpcError> add(std::unique_ptr<Errand> errand, Form form);
  std::expected<Kept, rpc::RpcError> find(Json params, Form form);
  void forget_old();
  static Task<rpc::Reply> result_of(Kept task, rpc::Peer& client);

  const Errand::Work& work_;
  std::list<Kept> tasks_;  // Oldest first.
};

}  // namespace toolgate::mcp
