// A call as the pipeline sees it, whatever protocol or agent it came from.
#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/json.h"
#include "gate/call/channel.h"
#include "identity/identity.h"
#include "ruleset/decision.h"

namespace toolgate {

struct Call {
  Identity identity;
  std::string arguments_text;  // An object, or empty if the caller sent none.
  std::string server;          // The server that runs it, or that asks for it.
  // Runs now and then while a person is asked, so that the caller does not give up.
  std::function<void()> on_waiting;
  // Waits until its maker is there to take the result. False if it never will be.
  std::function<Task<bool>()> until_attended;
  // The broker or a redirect makes it, so what was approved for a running call holds for it.
  bool is_connection = false;
  bool is_from_script = false;
  mcp::Caller* caller = nullptr;  // Where its front end can reach the one who made just this call.

  // For a call that its maker will run itself: where relative paths start, and whether these asks
  // are left to the maker's own permissions.
  std::string folder;
  std::function<bool(const std::vector<JudgedEffect>& asks)> leaves_to_maker;

  Json arguments() const {
    return Json::trusted(arguments_text.empty() ? "{}" : std::string_view(arguments_text));
  }
};

// Why a call did not run, or its result was withheld, in words for the model.
struct Refusal {
  std::string text;
};

template <typename T = void>
using Refusable = std::expected<T, Refusal>;

// What a person has to accept before a tool runs again.
struct ToolChange {
  Question question;  // It has no text if that would be too long to show.
  std::function<void()> accept;
};

// What the pipeline needs to know about the tools behind it.
class ToolDirectory {
 public:
  // Changes whenever the server's command or the tool's definition does.
  virtual std::string binding(const std::string& server, const std::string& identity) = 0;
  virtual std::vector<std::string> identities_of(const std::string& server) = 0;

  // Brings the server's sandbox up to date. False while it restarts, or its tools are being
  // fetched.
  virtual bool is_ready(const std::string& server) = 0;
  virtual Task<> until_ready(std::string server) = 0;

  virtual std::optional<ToolChange> unaccepted_change(const Call& call) = 0;
  // What is wrong with the arguments, where the gate is the one to know.
  virtual std::optional<std::string> misfit(const Call& call) = 0;
  // Why its sandbox would refuse the call whatever a person answers, with the rule to add.
  virtual std::optional<std::string> obstacle(const Call& call, const Decision& decision) = 0;

 protected:
  ~ToolDirectory() = default;
};

}  // namespace toolgate
