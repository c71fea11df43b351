// The gate behind `toolgate run`, for the program's acts, connections and calls.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "agents/sandboxed/agent_launch.h"
#include "cli/run/terminal.h"
#include "gate/acts/supervision.h"
#include "gate/confine/git_door.h"
#include "gate/confine/live_sandbox.h"
#include "gate/confine/script_door.h"
#include "gate/confine/serve_door.h"
#include "gate/egress/egress.h"
#include "gate/toolbox/toolbox.h"

namespace toolgate::cli {

class RunGate {
 public:
  explicit RunGate(std::unique_ptr<state::LivePolicy> policy);

  enum class Staged : std::uint8_t { no, yes };

  // For `toolgate call`, `hook` and `serve` inside. Returns the path of its socket.
  Result<std::string> open_door(Staged staged, std::vector<gate::DeclaredServe> declared);

  struct Program {
    sandbox::SharedRules rules;
    gate::Planned planned;
    agents::AgentLaunch* agent = nullptr;
  };
  // In this order, around the start of the sandbox. From `accompany` to `part` this is its broker
  // and its supervisor, and keeps its fences true.
  void expect(Program program);
  Result<> prepare(sandbox::Launch& launch);
  Result<> accompany(sandbox::Process& process);
  void part(const ExitStatus& status);

  bool has_refused() const { return !reported_.empty(); }
  RunTerminal& terminal() { return terminal_; }
  // What is masked in the program's output.
  const Secrets& masked() const { return masked_; }
  // Until the program has ended, for one that draws on the whole terminal.
  void hold_reports() { holds_reports_ = true; }
  // The program has ended.
  void wind_down();

 private:
  Task<> serve(sandbox::Process& process);
  void learn(const std::string& secret);
  void report(const std::string& failure);

  RunTerminal terminal_;
  gate::Gate gate_;
  gate::Session session_;
  gate::Toolbox toolbox_;
  std::set<std::string> reported_;
  bool holds_reports_ = false;
  std::unique_ptr<gate::ScriptDoor> door_;
  Staged staged_ = Staged::no;
  std::vector<gate::DeclaredServe> declared_;
  std::unique_ptr<gate::ServeDoor> serve_door_;
  Program program_;
  Secrets masked_;
  gate::Call call_{Identity(Source::host, "", "run")};
  gate::Judgement judgement_;
  std::optional<gate::AuditEntry> record_;
  std::shared_ptr<state::Recorder> recorder_;
  std::unique_ptr<gate::Egress> egress_;
  std::unique_ptr<gate::GitDoor> git_door_;
  std::unique_ptr<gate::Supervision> supervision_;
  TaskSet serving_;
};

}  // namespace toolgate::cli
