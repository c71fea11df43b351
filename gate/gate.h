// What all sessions of a process share: the policy, kept current, the stores and the secrets.
#pragma once

#include <memory>
#include <vector>

#include "base/os/file_watcher.h"
#include "base/secrets.h"
#include "state/stores.h"
#include "state/workspace/live_policy.h"

namespace toolgate::gate {

// The handler is called while this exists.
using Subscription = std::shared_ptr<const std::function<void()>>;

// It must outlive its sessions.
class Gate {
 public:
  // By default with the stores of this machine.
  explicit Gate(std::unique_ptr<state::LivePolicy> policy,
                const std::optional<state::Stores>& stores = {}, Clock clock = {});
  ~Gate();

  // From now on, follows the policy files and the store. That takes longer than a whole hook, so it
  // begins only when a call waits or more may come.
  void follow();
  // Takes in each change that was made before now, so that an edit holds for the very next call.
  Task<> catch_up();
  // The same, but it only begins to read the store.
  void take_changes();
  // Takes in the worktrees that were added or removed, which no watch reports.
  void look_for_worktrees();
  [[nodiscard]] Subscription on_change(std::function<void()> handler);

  const std::shared_ptr<const Policy>& policy() const { return files_->loaded(); }
  const state::LivePolicy& files() const { return *files_; }
  const state::Workspace& workspace() const { return files_->workspace(); }
  const state::Stores& stores() const { return stores_; }
  const Clock& clock() const { return clock_; }
  Secrets& secrets() { return secrets_; }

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

  Result<Stored> read_store() const;
  void adopt(Result<Stored> stored);
  Task<> reread_store();
  Task<> retry_store();
  void announce();
  void learn_credentials();
  Task<> follow_files();
  Task<> follow_packages();

  std::unique_ptr<state::LivePolicy> files_;
  state::Stores stores_;
  Clock clock_;
  Secrets secrets_;
  Result<std::vector<state::Pin>> pins_;
  std::string store_stamp_;
  std::string store_problem_;
  std::uint64_t store_version_ = 0;
  std::uint64_t commits_seen_ = 0;
  std::uint64_t commits_read_ = 0;
  Condition store_was_read_;
  std::vector<Subscription::weak_type> subscribers_;
  std::unique_ptr<FileWatcher> watcher_;
  TaskSet rereading_;
  TaskSet retrying_;
  TaskSet following_;
};

}  // namespace toolgate::gate
