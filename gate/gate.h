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
  [[nodiscard]] Subscription on_change(std::function<void()> handler);

  const std::shared_ptr<const Policy>& policy() const { return files_->loaded(); }
  const state::LivePolicy& files() const { return *files_; }
  const state::Workspace& workspace() const { return files_->workspace(); }
  const state::Stores& stores() const { return stores_; }
  const Clock& clock() const { return clock_; }
  Secrets& secrets() { return secrets_; }

  // Rises each time that the store was read anew, and these with it.
  std::uint64_t store_version() const { return store_version_; }
  const Result<std::vector<state::Pin>>& pins() const { return stored_.pins; }

 private:
  // So that no allowed call waits for the store.
  struct Stored {
    Result<state::TrustedCopies> trusted;
    Result<std::vector<state::Pin>> pins;
  };

  Stored read_store() const;
  Task<> reread_store();
  void reload();
  void announce();
  void learn_credentials();
  Task<> follow_files();
  Task<> follow_packages();

  std::unique_ptr<state::LivePolicy> files_;
  state::Stores stores_;
  Clock clock_;
  Secrets secrets_;
  Stored stored_;
  std::uint64_t store_version_ = 0;
  std::uint64_t wanted_store_version_ = 0;
  Condition store_was_read_;
  std::vector<Subscription::weak_type> subscribers_;
  std::unique_ptr<FileWatcher> watcher_;
  TaskSet rereading_;
  TaskSet following_;
};

}  // namespace toolgate::gate
