// What the sessions of one person share: their policy, kept current, the stores and the secrets.
#pragma once

#include <memory>
#include <vector>

#include "base/secrets.h"
#include "gate/upkeep.h"

namespace toolgate::gate {

// The handler is called while this exists.
using Subscription = std::shared_ptr<const std::function<void()>>;

// It must outlive its sessions.
class Gate {
 public:
  // By default with the stores of this machine.
  explicit Gate(std::unique_ptr<state::LivePolicy> policy,
                const std::optional<state::Stores>& stores = {}, Clock clock = {});
  // A person's at a gateway. `common` must outlive it.
  Gate(Gate& common, Person person, std::string page_url);
  ~Gate();

  void follow() { upkeep_->follow(); }
  Task<> catch_up() { return upkeep_->catch_up(); }
  void take_changes() { upkeep_->take_changes(); }
  void look_for_worktrees() { upkeep_->look_for_worktrees(); }
  void stop_waiting() { upkeep_->stop_waiting(); }
  Task<> until_waiting_stops() { return upkeep_->until_waiting_stops(); }
  // For a store whose commits no file shows: anything may have changed, or only this person's
  // grants and logins.
  void reread_store() { upkeep_->reread(); }
  void reread_own();
  [[nodiscard]] Subscription on_change(std::function<void()> handler);

  const std::shared_ptr<const Policy>& policy() const;
  const state::LivePolicy& files() const { return upkeep_->files(); }
  const state::Workspace& workspace() const { return workspace_; }
  const Person& person() const { return workspace_.options.person; }
  // Where that person answers and logs in. It ends in a slash, and is empty with no person.
  const std::string& page_url() const { return page_url_; }
  const state::Stores& stores() const { return upkeep_->stores(); }
  const Clock& clock() const { return clock_; }
  Secrets& secrets() { return secrets_; }

  // Rises each time that what the store has for this gate may have changed.
  std::uint64_t store_version() const { return upkeep_->store_version() + own_changes_; }
  const Result<std::vector<state::Pin>>& pins() const { return upkeep_->pins(); }
  std::vector<std::string> notices() const { return upkeep_->notices(); }

 private:
  void announce();
  void learn_credentials();

  std::shared_ptr<Upkeep> upkeep_;
  state::Workspace workspace_;
  std::string page_url_;
  Clock clock_;
  Secrets secrets_;
  mutable std::shared_ptr<const Policy> common_policy_;  // What the next was made from.
  mutable std::shared_ptr<const Policy> persons_policy_;
  std::uint64_t own_changes_ = 0;
  std::vector<Subscription::weak_type> subscribers_;
  Subscription common_changes_;
};

}  // namespace toolgate::gate
