// The requests behind an editor's panel: the project's state, and the controls that change it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "base/os/file_watcher.h"
#include "lsp/panel_calls.h"
#include "sandbox/capabilities.h"
#include "state/workspace/live_policy.h"

namespace toolgate::lsp {

// Each request takes its params and gives its result as JSON; editors/vscode/src/protocol.ts has
// their fields.
// None starts a server.
class Panel {
 public:
  // Once `state` was asked for, `on_change` runs when it may have become different.
  Panel(state::WorkspaceOptions options, std::function<void()> on_change)
      : options_(std::move(options)), on_change_(std::move(on_change)) {}

  Result<std::string> state(Json params);
  Result<std::string> calls(Json params);
  Result<std::string> changes(Json params);
  Result<std::string> undo(Json params);
  Result<std::string> set_verdict(Json params);
  Result<std::string> set_network(Json params);
  Result<std::string> revoke(Json params);

 private:
  // For the folder in `params`.
  Result<state::WorkspaceOptions> options_for(Json params) const;
  Result<state::Workspace> workspace_for(Json params) const;
  // As the agent in `params` sees it.
  Result<std::unique_ptr<state::LivePolicy>> load(Json params) const;
  Result<sandbox::Enforcement> enforcement(const state::LivePolicy& policy);

  void watch(const state::Workspace& workspace);
  Task<> follow();

  state::WorkspaceOptions options_;
  std::function<void()> on_change_;
  std::optional<sandbox::Machine> machine_;
  RecentCalls calls_;
  std::set<std::string> watched_;
  std::unique_ptr<FileWatcher> files_;
  TaskSet tasks_;
};

}  // namespace toolgate::lsp
