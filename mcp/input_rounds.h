// Lets work on a stateless request ask its client questions. The request is answered with
// `input_required`, the work is parked under a random state, and the retry takes it up again, so
// nothing runs twice. Work that says that it will take a while goes on as a task instead.
#pragma once

#include <chrono>
#include <deque>
#include <list>

#include "mcp/served_tasks.h"

namespace toolgate::mcp {

class InputRounds {
 public:
  explicit InputRounds(Errand::Work work) : work_(std::move(work)) {}

  // For a first request or a retry. `capabilities` are those that it declares.
  Task<rpc::Reply> answer(const rpc::Request& request, std::string capabilities);
  // For a question that belongs to no known request. It goes out with the latest on its
  // topic, or else with the next that can take it.
  Task<rpc::Reply> ask_anyone(const std::string& topic, std::string key, std::string method,
                              std::string params);
  // To the latest request that wants a message of that level.
  void log(Json params);
  ServedTasks& tasks() { return tasks_; }
  // Cancels the work for which no request waits.
  void abandon();

 private:
  struct Parked {
    std::string state;
    std::chrono::steady_clock::time_point expiry;
    std::unique_ptr<Errand> errand;
  };

  std::expected<std::unique_ptr<Errand>, rpc::RpcError> take_up(const rpc::Request& request);
  void adopt_questions(Errand& errand);
  std::string park(std::unique_ptr<Errand> errand);
  Task<> expire_parked();

  Errand::Work work_;
  Inputs unassigned_;
  std::list<Errand*> attended_;
  std::deque<Parked> parked_;  // Oldest first.
  ServedTasks tasks_{work_};
  TaskSet expiry_;
};

}  // namespace toolgate::mcp
