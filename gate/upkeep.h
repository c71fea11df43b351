// Keeps the policy and the pins current, for all the gates of a process.
#pragma once

#include <memory>
#include <vector>

#include "base/os/file_watcher.h"
#include "state/stores.h"
#include "state/workspace/live_policy.h"

namespace toolgate::gate {

class Upkeep {
 public:
  // `on_change` is called after each change.
  Upkeep(std::unique_ptr<state::LivePolicy> policy, const std::optional<state::Stores>& stores,
         std::function<void()> on_change);

  // From now on, follows the policy files and the store. That takes longer than a whole hook, so it
  // begins only when a call waits or more may come.
  void follow();
  // Takes in each change that was made before now, so that an edit holds for the very next call.
  Task<> catch_up();
  // The same, but it only begins to read the store.
  void take_changes();
  // Takes in the worktrees that were added or removed, which no watch reports.
  void look_for_worktrees();
  // For a store whose commits no file shows.
  void reread();

  // From now on, no call waits for an answer.
  void stop_waiting();
  Task<> until_waiting_stops();

  state::LivePolicy& files() { return *files_; }
  const state::Stores& stores() const { return stores_; }

  // Rises each time that the store was read anew, and these with it.
  std::uint64_t store_version() const { return store_version_; }
  // An error only if they could never be read.
  const Result<std::vector<state::Pin>>& pins() const { return pins_; }
  std::vector<std::string> notices() const;

 private:
  // So that no allowed call waits for the store.
  struct Stored {
    state::TrustedCopies trusted;
    std::vector<state::Pin> pins;
    std::string stamp;  // Of its file, from before the read.
  };

  const std::shared_ptr<const Policy>& policy() const { return files_->loaded(); }
  const state::Workspace& workspace() const { return files_->workspace(); }
  Result<Stored> read_store() const;
  void adopt(Result<Stored> stored);
  Task<> reread_store();
  Task<> retry_store();
  Task<> follow_files();
  Task<> follow_packages();

  std::unique_ptr<state::LivePolicy> files_;
  state::Stores stores_;
  std::function<void()> announce_;
  Result<std::vector<state::Pin>> pins_;
  std::string store_stamp_;
  std::string store_problem_;
  std::uint64_t store_version_ = 0;
  std::uint64_t commits_seen_ = 0;
  std::uint64_t commits_read_ = 0;
  Condition store_was_read_;
  bool has_stopped_waiting_ = false;
  Condition waiting_stopped_;
  std::unique_ptr<FileWatcher> watcher_;
  TaskSet rereading_;
  TaskSet retrying_;
  TaskSet following_;
};

}  // namespace toolgate::gate
