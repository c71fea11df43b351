// A call as the pipeline sees it, whatever protocol or agent it came from.
#pragma once

#include <expected>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/async/task.h"
#include "base/json.h"
#include "identity/identity.h"
#include "rpc/caller.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

// An MCP request: the agent's, or a server's for sampling.
struct FromRequest {
  rpc::Caller* caller = nullptr;  // Where its front end can reach the one who made just this call.
  std::function<void()> on_waiting;
  std::function<Task<bool>()> until_attended;
};

// An agent is about to run its own tool.
struct FromAgentHook {
  std::string folder;  // Where relative paths start.
  Hold hold{.is_sandboxed = false};
  // Whether these asks are left to the agent's own permissions.
  std::function<bool(const std::vector<JudgedEffect>& asks)> takes_asks;
};

struct FromTerminal {};  // `toolgate call`.
struct FromScript {};    // The same, inside a sandbox.
struct FromSandbox {};   // A connection, or a redirect.
struct FromProgram {};   // An act that a supervisor has paused.

using Origin =
    std::variant<FromTerminal, FromRequest, FromAgentHook, FromScript, FromSandbox, FromProgram>;

struct Call {
  Identity identity;
  std::string arguments_text;  // An object, or empty if the caller sent none.
  std::string server;          // The server that runs it, or that asks for it.
  Origin origin;

  Json arguments() const {
    return Json::trusted(arguments_text.empty() ? "{}" : std::string_view(arguments_text));
  }

  // All that differs between origins.
  std::string folder() const;
  rpc::Caller* caller() const;
  // Waits until its maker is there to take the result. False if it never will be.
  Task<bool> until_attended() const;
  // Now and then while a person is asked, so that its maker does not give up.
  void show_life() const;
  bool leaves_to_maker(const std::vector<JudgedEffect>& asks) const;
  // Whether what was approved for a running call holds for it.
  bool inherits_approvals() const;
  // The server whose work waits while it does, or "" for the session's commands.
  std::optional<std::string> holds_up() const;
  bool could_be_typed() const;
};

// Why a call did not run, or its result was withheld, in words for the model.
struct Refusal {
  std::string text;
};

template <typename T = void>
using Refusable = std::expected<T, Refusal>;

}  // namespace toolgate::gate
