// The client of one stateless request or task, as those who work on that can reach it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/async/task.h"
#include "rpc/reply.h"

namespace toolgate::rpc {

// In `_meta`, what marks a request as stateless.
inline constexpr std::string_view protocol_version_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view discover_method = "server/discover";
inline constexpr std::string_view listen_method = "subscriptions/listen";
inline constexpr std::string_view task_result_method = "tasks/result";

// The key of the gate's own questions. No server's question gets a key that starts so.
inline constexpr std::string_view own_input_key = "toolgate";

class Caller {
 public:
  virtual const std::string& capabilities() const = 0;
  virtual const std::string& log_level() const = 0;  // Empty if it wants no logs.
  // Ends once a request of the client's waits for the result.
  virtual Task<> until_attended() = 0;
  // From now on, questions on this topic may well be about this request.
  virtual void set_topic(const std::string& topic) = 0;
  // While it is held, a question is on its way, and others wait a moment to go out with it.
  virtual std::shared_ptr<void> expect_question() = 0;
  // The work will take a while. A client that has tasks is told to come back for the result.
  virtual void go_on_as_task() = 0;
  // As if a request could be sent to it.
  virtual Task<Reply> ask(std::string key, std::string method, std::string params) = 0;

 protected:
  ~Caller() = default;
};

}  // namespace toolgate::rpc
