// The commands of one agent session. Its hook announces each, and its shell then brings it here.
#pragma once

#include <deque>

#include "agents/hook/answer.h"
#include "agents/shell/dialect.h"
#include "agents/shell/errand.h"
#include "agents/shell/tickets.h"
#include "gate/confine/command_sandbox.h"
#include "gate/toolbox/toolbox.h"

namespace toolgate::agents {

struct ShellCaller {
  Command command;
  std::array<Fd, 3> streams;
  std::function<void(int signal)> on_signal;  // While its command runs.
};

class ShellSession : public std::enable_shared_from_this<ShellSession> {
 public:
  // `id` is the agent's own.
  ShellSession(Agent agent, std::string id, gate::Gate& gate, gate::Planner& planner,
               gate::Channel& desktop);

  // Any call, while the agent's commands would reach this.
  Task<Result<HookOutcome>> admit(HookCircumstances circumstances, HookRequest request,
                                  const Surroundings& around);
  // Any result. Gives the hook's answer.
  Task<Result<std::string>> review(HookRequest request, bool is_holding);

  bool expects(const std::string& text, const std::string& folder) const;
  Task<Report> run(ShellCaller& shell, ShellLine line, const Surroundings& around);
  bool is_idle() const { return lingering_.empty(); }

 private:
  struct Announced {
    HookedLine line;
    std::vector<JudgedEffect> cleared;
    std::optional<Ticket> ticket;
  };
  struct Job;

  std::string why_no_sandbox_will_do(const std::vector<JudgedEffect>& effects,
                                     const HookedLine& line);
  Task<Result<HookOutcome>> admit_command(HookCircumstances circumstances, HookRequest request);
  Task<Result<HookOutcome>> admit_other(HookCircumstances circumstances, HookRequest request);
  bool is_approved(const JudgedEffect& ask) const;
  void announce(Announced announced);
  Task<Result<Announced>> take_announced(HookedLine line);
  std::string wrapper_start() const;
  gate::Call call_of(const HookRequest& request) const;

  gate::CommandOrder order_for(const Announced& announced, const ShellCaller& shell,
                               const Surroundings& around) const;
  Task<Result<ExitStatus>> run_job(gate::CommandOrder order, ShellCaller& shell);
  void hand_back_folder(const std::string& name, const std::string& file);

  Agent agent_;
  const ShellDialect& dialect_;
  std::string id_;
  gate::Planner& planner_;
  gate::Channel& desktop_;
  gate::Session session_;
  std::deque<Announced> announced_;  // The latest first.
  Tickets tickets_;
  bool agent_can_ask_ = false;
  std::string scratch_folder_;
  // By tickets. They hold until a command has ended with no need of another.
  std::vector<JudgedEffect> approved_;
  std::string let_out_;
  bool knows_secrets_ = false;
  bool has_moved_paths_ = false;
  gate::CommandSandbox sandbox_;
  std::optional<gate::Toolbox> toolbox_;  // For `toolgate call` in a command.
  TaskSet lingering_;
};

}  // namespace toolgate::agents
