// One session's policy, servers and pipeline, wired together. Each front end drives one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/secrets.h"
#include "gate/pipeline/pipeline.h"
#include "gate/policy/live_policy.h"
#include "gate/session/toolbox.h"

namespace toolgate {

class Gate {
 public:
  // `on_reload` runs after each change to a policy file or the store.
  Gate(std::unique_ptr<LivePolicy> policy, ServerListener& listener,
       std::function<void()> on_reload = {});

  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  LivePolicy& policy() { return *policy_; }
  Fleet& fleet() { return fleet_; }
  ToolHost& host() { return *host_; }
  Pipeline& pipeline() { return pipeline_; }
  Secrets& secrets() { return secrets_; }
  // Stays valid until the caller's next wait.
  const Catalog& tools() { return toolbox_.catalog(); }

  // Any tool, through the pipeline. Refusals and lost connections are results with
  // `isError`, which models get to read.
  Task<mcp::Reply> call_tool(Call& call, Json meta, mcp::Progress progress);

  // All that is wrong, each with its fix.
  std::vector<std::string> notices();

 private:
  EgressContext egress_context();
  void learn_credentials();
  Task<mcp::Reply> run_on_server(const Permit& permit, Json meta, mcp::Progress progress);

  std::unique_ptr<LivePolicy> policy_;
  Secrets secrets_;
  Fleet fleet_;
  std::optional<ToolHost> host_;
  Toolbox toolbox_;
  Pipeline pipeline_;
};

// For a front end that has no agent behind it to answer a server.
class NoAgent final : public ServerListener {
 public:
  Task<mcp::Reply> on_server_request(std::string server, const mcp::Request& request) override;
  void on_server_notification(std::string_view /*method*/, Json /*params*/) override {}
  void on_list_changed(mcp::ListKind /*kind*/) override {}
};

}  // namespace toolgate
