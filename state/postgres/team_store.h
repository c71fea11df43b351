// The stores of a team: one PostgreSQL database, which all replicas of one gateway share. It has
// one project, so it ignores the one that it is told.
#pragma once

#include "state/gate_key.h"
#include "state/postgres/link.h"
#include "state/postgres/team_memory.h"
#include "state/postgres/team_trail.h"
#include "state/stores.h"

namespace toolgate::state {

class TeamStore final : public GrantStore, public PinStore, public LoginStore {
 public:
  static Result<std::unique_ptr<TeamStore>> open(const std::string& url);
  explicit TeamStore(std::string url) : pool_(std::move(url)) {}
  ~TeamStore();

  // Logins and memories need it. The first key that is given is the store's, and no other is taken.
  Result<> use_key(GateKey key);
  // Of that key. Empty if there is none yet.
  Result<std::string> public_key() const;

  // Once it has the key: makes this process a replica, which can record calls and post prompts.
  Result<> join(const std::string& replica);
  PgLink& link() { return *link_; }
  const PgPool& pool() const { return pool_; }
  // Waits a moment for the last records to be written and signed.
  Task<> finish() { return trail_->finish(); }

  // This must outlive them. Trust stays with each machine, as its policy files do.
  Stores all(const TrustStore& trust);

  Result<std::vector<StoredGrant>> grants(const GrantOwner& owner) const override;
  Result<std::vector<StoredGrant>> all_grants(const std::string& project) const override;
  Result<> add_grants(const GrantOwner& owner, const std::vector<Grant>& grants) const override;
  Result<> revoke_grants(const std::string& project,
                         const std::vector<std::string>& ids) const override;

  Result<std::vector<Pin>> pins(const std::string& project) const override;
  Result<> save_pins(const std::string& project, const std::vector<Pin>& pins,
                     IfPinned if_pinned) const override;

  Result<std::string> login(const LoginName& name) const override;
  Result<> save_login(const LoginName& name,
                      const std::optional<std::string>& login) const override;
  Result<std::shared_ptr<void>> try_lock_login(const LoginName& name) const override;

  Result<std::unique_ptr<Approver>> open_approver(Approver::Listener listener);

 private:
  PgPool pool_;
  GateKey key_;
  TeamMemory memories_{pool_, key_};
  std::string replica_;
  std::unique_ptr<PgLink> link_;
  std::unique_ptr<TrailWriter> trail_;
};

}  // namespace toolgate::state
