// One request's work, where that outlasts the request: through rounds of input, or as a task.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "base/async/event_loop.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

// A request to the client, which cannot be sent at will.
struct Input {
  std::string key;
  std::string method;
  std::string params;
  std::string shown_as;  // Empty until the client has seen it, so no answer to another reaches it.
  Future<rpc::Reply> answer;
  Condition withdrawn;

  bool is_over() const { return answer.is_resolved(); }
};

using Inputs = std::vector<std::shared_ptr<Input>>;

// The input is in the queue when `announce` runs.
Task<rpc::Reply> wait_for_answer(Inputs& queue, Input input, std::function<void()> announce);

// The error for params whose `inputResponses` have the wrong form, if they do.
std::optional<rpc::RpcError> fault_in_responses(Json params);

class Errand final : public rpc::Caller {
 public:
  using Work = std::function<Task<rpc::Reply>(const rpc::Request&)>;

  Errand(std::string method, std::string params);
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  virtual ~Errand();

  const std::string& capabilities() const override { return declared; }
  const std::string& log_level() const override { return level; }
  Task<> until_attended() override;
  void set_topic(const std::string& name) override { topic = name; }
  std::shared_ptr<void> expect_question() override;
  void go_on_as_task() override;
  Task<rpc::Reply> ask(std::string key, std::string method, std::string params) override;

  // `work` must outlive it.
  void start(const Work& work);
  void cancel();

  bool takes(const std::string& method) const;
  bool may_become_task() const;
  bool has_questions();
  Task<> until_questions_are_in();
  // As `inputRequests`.
  std::string show_questions();
  void take_responses(Json responses);

  rpc::Request plain;                       // As the work sees it.
  const rpc::Request* attending = nullptr;  // Null while no request waits for it.
  std::string declared;
  std::string level;
  std::string early_responses;  // That came before any question.
  Inputs inputs;
  std::string topic;
  bool is_task = false;
  std::string remark;  // The message of its latest progress.
  std::optional<rpc::Reply> reply;
  bool is_cancelled = false;
  std::chrono::system_clock::time_point changed_at = std::chrono::system_clock::now();
  Condition changed;
  Condition taken_up;

 private:
  Task<> run(const Work& work);
  void note_change();

  std::set<std::string> used_early_;
  std::set<std::string> shown_keys_;
  std::size_t expected_ = 0;
  TaskSet working_;
};

}  // namespace toolgate::mcp
