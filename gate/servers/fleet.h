// The policy's servers, started side by side, kept in step with the policy, and restarted when they
// end.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/call/call.h"
#include "gate/call/catalog.h"
#include "gate/servers/restarts.h"
#include "gate/servers/server_launcher.h"

namespace toolgate::gate {

struct FleetOptions {
  mcp::Hello client;                // What each server is told of its client.
  rpc::Transport* agent = nullptr;  // Whose pace the servers keep.
};

class Fleet {
 public:
  // A reload may drop a server at any wait; a handle keeps it valid, though stopped.
  using Handle = std::shared_ptr<Upstream>;

  Fleet(Session& session, Planner& planner, ServerListener& listener);

  void start(FleetOptions options);
  // For a gate with no agent, whose servers start when they are first needed.
  void want(const std::string& server);
  void want_all();
  const mcp::Hello& client() const { return options_.client; }
  bool wants_all() const { return wants_all_; }

  Task<> stop();

  // Null if there is no such server.
  Handle find(const std::string& name) const;
  std::vector<Handle> servers() const;

  // The same, once its sandbox is up to date. For requests that pass no pipeline.
  Task<Handle> find_ready(std::string name);

  // Makes a request of a server. If that had lost its session, so that the request never ran, it is
  // made once more in the next session, unless the policy or the definition of `tool` has changed.
  using Sender = std::function<Task<rpc::Reply>(Upstream&)>;
  Task<rpc::Reply> send(Handle server, Sender request, std::string_view tool = {});

  // Null if the server is not confined.
  const sandbox::Plan* plan_of(const std::string& name) const;

  // Waits for servers that are starting, but only briefly once another has started or failed.
  Task<> settle();
  Task<> all_started();

  // Fetches a list from every server, and waits briefly for the slow ones.
  Task<> refresh(mcp::ListKind kind);

  std::vector<CatalogEntry> entries(mcp::ListKind kind) const;
  Catalog prompts() const { return Catalog(entries(mcp::ListKind::prompts)); }
  // Rises whenever a server's state or one of its lists changes.
  std::uint64_t change_count() const { return change_count_; }

  std::vector<std::string> notices() const;
  bool lacks_login(const std::string& server) const;
  std::vector<std::string> lacking_logins() const;

  // Since the last time: that it restarted, and what its broker refused or could not reach.
  // `failure` is the text of a call that failed.
  std::vector<std::string> take_notes(const std::string& server, std::string_view failure = "");

  // Changes when the server would be another program. Nothing if there is no such server.
  std::optional<std::string> fingerprint(const std::string& server) const;
  // Brings its sandbox up to date, or restarts it.
  Task<> catch_up(std::string server);
  // False while it restarts, or its tools are being fetched.
  bool is_ready(const std::string& server) const;
  Task<> until_ready(std::string server);
  // Why its sandbox would refuse this whatever a person answers, with the rule to add.
  std::optional<std::string> obstacle(const std::string& server, const JudgedEffect& effect);

 private:
  struct Member {
    ServerSettings settings;
    Handle upstream;
    ServerLaunch launched;
    Restarts restarts;
    std::vector<mcp::ListItem> former_tools;  // They stay listed while it restarts.
  };

  // Starts, stops and restarts the servers whose settings or sandbox changed.
  void follow_policy();
  Task<> refit(std::string server);
  void launch(Member& member);
  bool must_restart(const Member& member) const;

  Task<> restart_after(Duration pause, Handle server);
  void restart(Member& member);
  void changed();

  bool any(const std::function<bool(const Upstream&)>& is_so) const;
  Task<> while_any(std::function<bool(const Upstream&)> is_so);

  Gate& gate_;
  const Approvals& approvals_;
  ServerListener& listener_;
  ServerLauncher launcher_;
  FleetOptions options_;
  bool wants_all_ = false;
  bool has_stopped_ = false;
  std::set<std::string> wanted_;
  std::map<std::string, Member> members_;
  std::uint64_t change_count_ = 0;
  std::chrono::steady_clock::time_point last_launch_;
  Condition changes_;
  TaskSet stopping_;
  TaskSet restarting_;
  Subscription policy_changes_ = gate_.on_change([this] { follow_policy(); });
};

}  // namespace toolgate::gate
