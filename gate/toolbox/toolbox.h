// All the tools of a session, the servers' and the hosted ones, and the way to call one.
#pragma once

#include "gate/confine/planner.h"
#include "gate/pipeline/pipeline.h"
#include "gate/servers/fleet.h"
#include "gate/toolbox/hosted_tools.h"
#include "gate/toolbox/pins.h"

namespace toolgate::gate {

class Toolbox {
 public:
  using MakeHost = std::unique_ptr<HostedTools> (*)(Toolbox&);

  // With no `agent`, what servers ask of their client is refused.
  Toolbox(Session& session, MakeHost make_host, ServerListener* agent = nullptr);

  Session& session() { return session_; }
  Gate& gate() { return session_.gate; }
  Planner& planner() { return planner_; }
  Fleet& fleet() { return fleet_; }

  // Stays valid until the caller's next wait.
  const Catalog& catalog();
  // By server, as they were pinned.
  const std::map<std::string, std::string>& instructions();
  // Ends once the pins of all that is in it are stored.
  Task<> store_pins();
  // All that is wrong, each with its fix.
  std::vector<std::string> notices();

  // Refusals and lost connections are results with `isError`, which models get to read.
  Task<rpc::Reply> call_tool(Call& call, Json meta, rpc::Progress progress);
  // An app's page that has changed since it was pinned is given only if the person accepts that.
  Task<rpc::Reply> read_resource(const Permit& permit, Fleet::Handle server, Json meta,
                                 rpc::Progress progress);
  // For any call that a server runs, or asks for.
  Tool on_server(decltype(Tool::run) run);

 private:
  std::string binding(const std::string& server, const std::string& identity);
  std::vector<std::string> identities_of(const std::string& server);
  bool has_changed(const std::string& identity);

  Task<StepEnd> prepare_hosted(const Call& call, const Decision& decision);
  Task<StepEnd> prepare_server(const Call& call, const Decision& decision, int& waits);
  Task<StepEnd> ask_to_accept(const Call& call, std::function<bool()> is_needless);
  Task<rpc::Reply> run_on_server(const Permit& permit, Json meta, rpc::Progress progress);

  Session& session_;
  Planner planner_;
  Pins pins_;
  Catalog catalog_;
  std::map<std::string, std::string> instructions_;
  // What the catalog was made from.
  std::shared_ptr<const Policy> listed_policy_;
  std::uint64_t listed_changes_ = 0;
  Fleet fleet_;
  std::unique_ptr<HostedTools> host_;  // Last, since its scripts call any tool.
};

}  // namespace toolgate::gate
