// The policy's servers, started side by side and kept in step with the policy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/audit/secrets.h"
#include "gate/pipeline/call.h"
#include "gate/policy/live_policy.h"
#include "gate/proxy/catalog.h"
#include "gate/proxy/upstream.h"
#include "gate/sandbox/server_sandbox.h"

namespace toolgate {

struct FleetOptions {
  mcp::Hello client;                // What each server is told of its client.
  mcp::Transport* agent = nullptr;  // Whose pace the servers keep.
  std::string only;                 // If not empty, the one server to start.
};

class Fleet final : public ToolDirectory {
 public:
  // A reload may drop a server at any wait; a handle keeps it valid, though stopped.
  using Handle = std::shared_ptr<Upstream>;

  Fleet(EgressContext context, Secrets& secrets, ServerListener& listener);

  void start(FleetOptions options);

  // Starts, stops and restarts the servers whose settings or sandbox changed.
  void follow_policy();
  Task<> stop();

  // Null if there is no such server.
  Handle find(const std::string& name) const;
  std::vector<Handle> servers() const;

  // The same, once its sandbox is up to date. For requests that pass no pipeline.
  Task<Handle> find_ready(std::string name);

  // Null if the server is not confined.
  const Plan* plan_of(const std::string& name) const;

  // Waits for servers that are starting, but only briefly once another has started or failed.
  Task<> settle();
  Task<> all_started();

  // Fetches a list from every server, and waits briefly for the slow ones.
  Task<> refresh(mcp::ListKind kind);

  // Stays valid until the caller's next wait.
  const Catalog& tools();
  Catalog prompts() const { return catalog_of(mcp::ListKind::prompts); }

  std::vector<std::string> notices() const;

  // What its broker refused, or could not reach, since the last time.
  std::vector<std::string> take_network_failures(const std::string& server);

  std::string binding(const std::string& server, const std::string& identity) override;
  std::vector<std::string> identities_of(const std::string& server) override;
  bool is_ready(const std::string& server) override;
  Task<> until_ready(std::string server) override;
  std::optional<std::string> obstacle(const std::string& server,
                                      const JudgedEffect& effect) override;

 private:
  struct Member {
    ServerSettings settings;
    std::string fingerprint;
    Level level = Level::standard;  // When it was started.
    Handle upstream;
    std::shared_ptr<ServerSandbox> sandbox;
    std::vector<mcp::ListItem> former_tools;  // They stay listed while it restarts.
  };

  void launch(Member& member);
  Result<Child> start_process(Member& member);
  void restart(Member& member);
  void changed();
  Catalog catalog_of(mcp::ListKind kind) const;
  bool any(const std::function<bool(const Upstream&)>& is_so) const;
  Task<> while_any(std::function<bool(const Upstream&)> is_so);

  EgressContext context_;
  LivePolicy& policy_;
  Secrets& secrets_;
  ServerListener& listener_;
  Planner planner_;
  std::optional<FleetOptions> options_;
  std::map<std::string, Member> members_;
  std::optional<Catalog> tools_;
  std::chrono::steady_clock::time_point last_launch_;
  Condition changes_;
  TaskSet stopping_;
};

}  // namespace toolgate
