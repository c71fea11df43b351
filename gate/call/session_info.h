// Who is calling, and on what terms.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/async/event_loop.h"
#include "gate/call/call.h"
#include "ruleset/policy.h"
#include "state/prompts/approver.h"

namespace toolgate::gate {

// Sessions with the same name have one memory, in whatever process.
struct MemoryName {
  std::string text;         // Empty for one of its own.
  bool is_lasting = false;  // Otherwise it ends with the last of them.
};

struct SessionTerms {
  // With one, each call may come in a process of its own, and all with this id are one session.
  std::string shared_id;
  // It shares answers by that id, but its calls last, so it cannot take turns at that one's trail.
  bool has_own_trail = false;
  // False for a single call, and for clients that cannot be told apart.
  bool remembers_answers = true;
  // Then a new process with the same project, agent and `shared_id` gets a late answer.
  bool retries_in_new_process = false;
  // False where a supervisor sees what the agent then does.
  bool keeps_announced = true;
  Duration longest_wait = Duration::max();
  MemoryName memory;
  std::function<void(const state::PostedPrompt&)> on_prompt;  // May be null.
};

struct SessionInfo {
  std::string id;
  std::string agent;    // From --agent, never what a client calls itself.
  std::string project;  // Its root, or empty.
  std::string logs;     // Where those of background commands go, once there is one.
  SessionTerms terms;
  Person person;
};

// What a decision of the session goes by besides the call.
using StandpointOf = std::function<Standpoint(const Call&)>;

// What a grant is bound to.
struct KnownTools {
  using Name = const std::string&;

  // Changes whenever the server's command or the tool's definition does.
  std::function<std::string(Name server, Name identity)> binding = [](Name, Name) { return ""; };
  std::function<std::vector<std::string>(Name server)> identities_of = [](Name) {
    return std::vector<std::string>();
  };
};

}  // namespace toolgate::gate
