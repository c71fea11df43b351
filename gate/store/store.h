// What is remembered between sessions, in state.db: trusted policy text and `always` grants.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "gate/store/database.h"
#include "ruleset/grant.h"

namespace toolgate {

// By path within the project, the text that each worktree trusted; the asking one's comes first.
using TrustedCopies = std::map<std::string, std::vector<std::string>>;

struct StoredGrant {
  std::string id;
  std::string created;
  Grant grant;
};

// Many gates share the database, and none holds a lock between operations. Reading
// creates nothing. `project` is a Project's key.
class Store {
 public:
  explicit Store(std::string state_folder);

  // A file that is deleted at the moment when any change to the store is committed.
  std::string commit_marker() const { return path_ + "-journal"; }

  Result<TrustedCopies> trusted_copies(const std::string& project,
                                       const std::string& worktree) const;
  Result<std::vector<std::string>> trusted_projects() const;

  // No text forgets the copies of all worktrees.
  Result<> trust(const std::string& project, const std::string& worktree, const std::string& path,
                 const std::optional<std::string>& text) const;

  Result<std::vector<StoredGrant>> grants(const std::string& project) const;
  Result<> add_grants(const std::string& project, const std::vector<Grant>& grants) const;
  Result<> revoke_grants(const std::string& project, const std::vector<std::string>& ids) const;

 private:
  Result<std::vector<Database::Row>> read(std::string_view sql,
                                          std::initializer_list<std::string_view> values) const;
  Result<> write(const std::function<Result<>(Database&)>& change) const;

  std::string folder_;
  std::string path_;

  // The last read's connection, which the next one uses unless the file has changed.
  mutable std::optional<Database> reader_;
  mutable std::string reader_stamp_;
};

}  // namespace toolgate
