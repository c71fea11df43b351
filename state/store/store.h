// The stores of one machine: state.db, and the folders of the trail, the board and the memories.
#pragma once

#include <mutex>

#include "base/os/stamps.h"
#include "state/memory/memory_files.h"
#include "state/store/database.h"
#include "state/stores.h"

namespace toolgate::state {

// Many gates share the database, and none holds a lock between operations. Reading creates nothing.
class Store final : public TrustStore, public GrantStore, public PinStore, public LoginStore {
 public:
  explicit Store(std::string state_folder);

  // This must outlive them.
  Stores all() const;

  // A file that is deleted at the moment when any change to the store is committed.
  std::string commit_marker() const { return path_ + "-journal"; }

  // Changes with each commit too.
  std::string stamp() const { return file_stamp(path_); }

  // Checks the whole file. If it cannot be read, this store is empty from then on, and `damage`
  // says why, with the way out. The file stays as it is.
  void ignore_if_damaged();
  const std::string& damage() const { return damage_; }

  Result<std::vector<std::string>> trusted_projects() const;
  Result<TrustedCopies> trusted_copies(const std::string& project,
                                       const std::string& worktree) const override;
  Result<> trust(const std::string& project, const std::string& worktree, const std::string& path,
                 const std::optional<std::string>& text) const override;

  Result<std::vector<StoredGrant>> grants(const GrantOwner& owner) const override;
  Result<std::vector<StoredGrant>> all_grants(const std::string& project) const override;
  Result<> add_grants(const GrantOwner& owner, const std::vector<Grant>& grants) const override;
  Result<> revoke_grants(const std::string& project,
                         const std::vector<std::string>& ids) const override;

  Result<std::vector<Pin>> pins(const std::string& project) const override;
  Result<> save_pins(const std::string& project, const std::vector<Pin>& pins,
                     IfPinned if_pinned) const override;

  // A person's own is encrypted.
  Result<std::string> login(const LoginName& name) const override;
  Result<> save_login(const LoginName& name,
                      const std::optional<std::string>& login) const override;
  Result<std::shared_ptr<void>> try_lock_login(const LoginName& name) const override;

 private:
  // The last read's connection, which the next one uses unless the file has changed.
  struct Reader {
    std::mutex mutex;
    std::optional<Database> database;
    std::string stamp;
  };

  Result<std::vector<Database::Row>> read(std::string_view sql,
                                          std::initializer_list<std::string_view> values) const;
  Result<> write(const std::function<Result<>(Database&)>& change) const;

  std::string folder_;
  std::string path_;
  MemoryFiles memories_{folder_};
  std::string damage_;
  std::shared_ptr<Reader> reader_ = std::make_shared<Reader>();
};

}  // namespace toolgate::state
