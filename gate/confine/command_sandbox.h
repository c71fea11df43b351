// The sandboxes of one session's commands. Each has the plan of its own call; they share a /tmp, a
// loopback with its broker, and a door to the gate.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "gate/acts/supervision.h"
#include "gate/confine/closed_paths.h"
#include "gate/confine/git_door.h"
#include "gate/confine/live_sandbox.h"
#include "gate/confine/next_sandbox.h"
#include "gate/confine/script_door.h"
#include "gate/confine/serve_door.h"
#include "gate/egress/egress.h"

namespace toolgate::gate {

enum class Confinement : std::uint8_t {
  usual,
  long_lived,    // It is killed once its sandbox has more than the policy allows.
  shared,        // As `Plan::shares_processes` has it. It is killed likewise, once the policy has
                 // changed.
  network_only,  // It gets none of the policy's paths.
  none,
};

struct CommandOrder {
  Command command;
  Confinement confinement = Confinement::usual;
  std::optional<Environment> outer;        // In place of the gate's own.
  std::vector<sandbox::OpenedPath> paths;  // What was judged for this call.
  std::vector<std::string> new_folders;    // Those of them that may be made beforehand.
  std::vector<std::string> hosts;          // Likewise, as host:port.
  std::set<std::string> programs;          // Likewise, as the line names them.
  std::vector<JudgedEffect> judged;        // All of it, for the supervisor.
  bool has_real_dotenv = false;
  std::string line;                    // For prompts.
  std::string identity;                // Of the call, for its step.
  std::vector<JudgedEffect> answered;  // Those of it that were approved as acts.
  std::vector<std::string> own_files;  // That the program needs to start.
  Fd input;                            // Nothing to read, if there is none.
  Fd output;                           // With these two, `take_output` has nothing.
  Fd errors;
};

class CommandSandbox;

// Destroying it kills all that it started.
class RunningCommand {
 public:
  explicit RunningCommand(CommandSandbox& owner) : owner_(owner) {}
  RunningCommand(const RunningCommand&) = delete;
  RunningCommand& operator=(const RunningCommand&) = delete;
  ~RunningCommand();

  Fd take_output() { return std::move(output_); }  // With its errors.
  Task<ExitStatus> wait();
  void signal(int number) { process_->signal_group(number); }
  // For one that is shared, after `wait`: until what it left running has ended too.
  Task<> until_empty();
  bool is_confined() const { return rules_ != nullptr; }
  // What the sandbox may have kept it from, going by the end of its output or else by its `line`.
  std::vector<Obstacle> obstacles(std::string_view last_output, bool has_failed) const;
  // Takes each note at once, in place of `finish`.
  void on_note(std::function<void(const std::string&)> handler) { on_note_ = std::move(handler); }
  // For one that is shared, after `wait`: what it has changed by now is a step.
  Future<bool> cut_step();
  // Ends it. Returns what its broker and its supervisor refused.
  Task<std::vector<std::string>> finish();

 private:
  friend class CommandSandbox;

  void note(const std::string& text);
  Future<bool> end();

  CommandSandbox& owner_;
  sandbox::SharedRules rules_;  // Null outside the sandbox.
  Planned planned_;
  std::vector<std::string> hosts_;
  std::vector<std::string> made_folders_;
  std::string line_;
  std::vector<std::string> notes_;
  bool has_notes_ = false;
  std::function<void(const std::string&)> on_note_;
  std::unique_ptr<sandbox::Process> process_;
  std::shared_ptr<state::Recorder> recorder_;
  std::unique_ptr<Supervision> supervision_;
  std::unique_ptr<LiveSandbox> live_;
  Fd output_;
};

// It must outlive its commands.
class CommandSandbox {
 public:
  CommandSandbox(Session& session, Planner& planner, ScriptDoor::Handler for_scripts);

  Task<Result<std::unique_ptr<RunningCommand>>> start(CommandOrder order);
  // The plan that `start` would make now.
  Task<Result<sandbox::Plan>> preview(CommandOrder order);
  // Closes new denied files to the commands that are running.
  Task<> refence();
  // For how long its commands have waited for answers.
  ExcusedTime time_waited() const;
  // The host's folder that is /tmp to the commands.
  Result<std::string> temporary_folder();

 private:
  friend class RunningCommand;

  Result<sandbox::PlanRequest> request_for(const sandbox::PathRules& rules,
                                           const CommandOrder& order);
  Result<> launch(RunningCommand& running, const CommandOrder& order);
  void prepare_next(const RunningCommand& last);
  void follow_policy();
  Task<Result<>> make_plan(RunningCommand& running, const CommandOrder& order);
  Result<> start_network_holder(const sandbox::Enforcement& enforcement);
  Result<> share_namespaces(const sandbox::Plan& plan);
  Result<> set_up_network(const sandbox::Plan& plan);
  void open_hosts();
  void end_egress();
  void end_shared();

  Session& session_;
  Planner& planner_;
  ScriptDoor::Handler for_scripts_;
  std::shared_ptr<Surveyor> surveyor_;  // From the first command on.
  std::set<RunningCommand*> running_;
  std::unique_ptr<SessionFolder> temporary_;
  std::unique_ptr<sandbox::Process> network_holder_;
  Fd network_;
  Fd processes_;
  NextSandbox next_;
  std::unique_ptr<Egress> egress_;
  std::shared_ptr<sandbox::SessionSockets> sockets_ = std::make_shared<sandbox::SessionSockets>();
  Subscription changes_ = session_.gate.on_change([this] { follow_policy(); });
  std::unique_ptr<ServeDoor> serve_door_;
  std::unique_ptr<GitDoor> git_door_;
  std::unique_ptr<ScriptDoor> door_;  // Last, since its calls run commands.
};

}  // namespace toolgate::gate
