// All that one running agent asks of the gate: its hook before and after a tool, and its shell.
#pragma once

#include <list>
#include <map>

#include "agents/shell/errand.h"
#include "agents/shell/shell_session.h"
#include "gate/approval/desktop_channel.h"

namespace toolgate::agents {

class AgentGate {
 public:
  // `why_no_resident` is a clause, for one that serves a single hook. The resident gives none.
  AgentGate(Agent agent, state::WorkspaceOptions options, AgentProcess process,
            std::string why_no_resident);
  ~AgentGate();

  // The command is that of an Errand.
  Task<Report> answer(const Command& hook);
  Task<Report> run(ShellCaller& shell);

 private:
  struct Station;
  struct OpenSession {
    Station& station;
    std::string id;
    std::shared_ptr<ShellSession> shell;
  };

  Result<std::unique_ptr<Station>> open_station(const std::string& folder) const;
  Result<Station*> station_for(const std::string& start, const std::string& call_folder);
  Station& keep(const std::string& folder, std::unique_ptr<Station> station);
  std::shared_ptr<ShellSession> session_at(Station& station, const std::string& id);

  Task<> keep_own_sandbox_in_step(Station& station);
  std::string why_no_sandbox(Station& station) const;
  std::string why_unheld(Station& station, const HookRequest& request, const Surroundings& around);
  Task<Result<std::string>> before(Station& station, HookRequest request, Duration longest_wait,
                                   const Surroundings& around);
  Task<Result<>> remember(Station& station, const HookRequest& request);
  Task<Result<std::string>> after(Station& station, HookRequest request);

  Agent agent_;
  const ShellDialect& dialect_;
  state::WorkspaceOptions options_;
  AgentProcess process_;
  std::string why_no_resident_;
  // An agent chooses its shell once, so what its settings say later proves nothing.
  bool has_seen_shell_ = false;
  bool has_missed_shell_ = false;
  bool is_holding_ = false;                                   // As of its latest command.
  std::map<std::string, std::unique_ptr<Station>> stations_;  // By folder.
  std::list<OpenSession> sessions_;                           // The latest to be used first.
};

}  // namespace toolgate::agents
