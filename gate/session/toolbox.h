// All the tools of a session as one directory: the servers', the built-in ones and the plugins.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gate/servers/fleet.h"
#include "gate/servers/pins.h"
#include "tools/tool_host.h"

namespace toolgate {

class Toolbox final : public ToolDirectory {
 public:
  Toolbox(LivePolicy& policy, Fleet& fleet, ToolHost& host)
      : policy_(policy), fleet_(fleet), host_(host), pins_(policy.workspace()) {}

  // Stays valid until the caller's next wait.
  const Catalog& catalog();
  void store_changed();
  // About the tools that have changed since they were pinned.
  std::vector<std::string> notices();

  std::string binding(const std::string& server, const std::string& identity) override;
  std::vector<std::string> identities_of(const std::string& server) override;
  bool is_ready(const std::string& server) override { return fleet_.is_ready(server); }
  Task<> until_ready(std::string server) override { return fleet_.until_ready(std::move(server)); }
  std::optional<ToolChange> unaccepted_change(const Call& call) override;
  std::optional<std::string> misfit(const Call& call) override;
  std::optional<std::string> obstacle(const Call& call, const Decision& decision) override;

 private:
  LivePolicy& policy_;
  Fleet& fleet_;
  ToolHost& host_;
  Pins pins_;
  Catalog catalog_;
  // What the catalog was made from.
  std::shared_ptr<const Policy> listed_policy_;
  std::uint64_t listed_changes_ = 0;
};

}  // namespace toolgate
