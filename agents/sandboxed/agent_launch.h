// One `toolgate run -- AGENT`: its preset, applied to this user's files and variables.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agents/sandboxed/lent_login.h"
#include "agents/sandboxed/lent_settings.h"
#include "agents/sandboxed/relayed_servers.h"
#include "base/text.h"

namespace toolgate::agents {

// By the name of the program alone.
std::optional<Agent> agent_run_by(const std::vector<std::string>& words);

struct PresetTerms {
  std::string text;    // Safe to show.
  std::string digest;  // Also covers what the text masks.
};

class AgentLaunch {
 public:
  // Adds the preset to the request. It changes no file, and the workspace must outlive it.
  static Result<AgentLaunch> read(Agent agent, const state::Workspace& workspace,
                                  const sandbox::PathRules& rules, sandbox::PlanRequest& request);

  PresetTerms terms() const;
  // Takes an earlier agreement to the same terms in this project, else `--yes`, else the
  // terminal's answer, which is remembered. Returns warnings.
  Result<std::vector<std::string>> agree(bool has_yes);

  // For the plan that the request led to.
  Result<> complete(sandbox::Plan& plan);
  // Puts the copies into the private home. The login is there until this is destroyed.
  Result<> furnish(const sandbox::Plan& plan);

  std::vector<std::string> hosts() const { return {model_.hosts.begin(), model_.hosts.end()}; }
  std::vector<gate::DeclaredServe> declared() const {
    return mapped(servers_, &RelayedServer::serve);
  }

 private:
  AgentLaunch(Agent agent, const state::Workspace& workspace, LentSettings settings)
      : agent_(agent), workspace_(&workspace), settings_(std::move(settings)) {}

  void find_login(const sandbox::PathRules& rules);
  void add_to(sandbox::PlanRequest& request);

  Agent agent_;
  const state::Workspace* workspace_;
  LentSettings settings_;
  std::string program_;
  std::string private_home_;
  std::string login_;  // Resolved; empty if there is none to lend.
  std::string login_remark_;
  ModelAccess model_;
  std::vector<RelayedServer> servers_;
  std::unique_ptr<LentLogin> lent_login_;
};

}  // namespace toolgate::agents
