// Lets work on a stateless request ask its client questions. The request is answered with
// `input_required`, the work is parked under a random state, and the retry takes it up again, so
// nothing runs twice.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "base/async/event_loop.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

class InputRounds {
 public:
  using Work = std::function<Task<rpc::Reply>(const rpc::Request&)>;

  explicit InputRounds(Work work);
  ~InputRounds();

  // For a first request or a retry. `capabilities` are those that it declares.
  Task<rpc::Reply> answer(const rpc::Request& request, std::string capabilities);
  // For a question that belongs to no known request. It goes out with the latest on its
  // topic, or else with the next that can take it.
  Task<rpc::Reply> ask_anyone(const std::string& topic, std::string key, std::string method,
                              std::string params);
  // To the latest request that wants a message of that level.
  void log(Json params);
  void abandon_parked();

 private:
  struct Input;
  class Errand;
  using Inputs = std::vector<std::shared_ptr<Input>>;

  static Task<rpc::Reply> wait_for_answer(Inputs& queue, Input input,
                                          std::function<void()> announce);
  std::expected<std::unique_ptr<Errand>, rpc::RpcError> take_up(const rpc::Request& request);
  void adopt_questions(Errand& errand);
  std::string park(std::unique_ptr<Errand> errand);
  Task<> expire_parked();

  Work work_;
  Inputs unassigned_;
  std::list<Errand*> attended_;
  std::deque<std::unique_ptr<Errand>> parked_;  // Oldest first.
  TaskSet expiry_;
};

}  // namespace toolgate::mcp
