// What is remembered between sessions, in state.db: trusted policy text, `always` grants, pinned
// tools and logins.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/grant.h"
#include "state/store/database.h"

namespace toolgate {

// By path within the project, the text that each worktree trusted; the asking one's comes first.
using TrustedCopies = std::map<std::string, std::vector<std::string>>;

struct StoredGrant {
  std::string id;
  std::string created;
  Grant grant;
};

struct Pin {
  std::string server;
  std::string tool;
  std::string definition;
  std::string changed;  // What the server last gave instead, or empty.
};

enum class IfPinned : std::uint8_t { keep, replace };

// Many gates share the database, and none holds a lock between operations. Reading
// creates nothing. `project` is a Project's key.
class Store {
 public:
  explicit Store(std::string state_folder);

  // A file that is deleted at the moment when any change to the store is committed.
  std::string commit_marker() const { return path_ + "-journal"; }

  // Checks the whole file. If it cannot be read, this store is empty from then on, and `damage`
  // says why, with the way out. The file stays as it is.
  void ignore_if_damaged();
  const std::string& damage() const { return damage_; }

  Result<TrustedCopies> trusted_copies(const std::string& project,
                                       const std::string& worktree) const;
  Result<std::vector<std::string>> trusted_projects() const;

  // No text forgets the copies of all worktrees.
  Result<> trust(const std::string& project, const std::string& worktree, const std::string& path,
                 const std::optional<std::string>& text) const;

  // With those of `session`, if one is named.
  Result<std::vector<StoredGrant>> grants(const std::string& project,
                                          const std::string& session = "") const;
  Result<> add_grants(const std::string& project, const std::vector<Grant>& grants) const;
  // No agent says when a session is over, so these last a day.
  Result<> add_session_grants(const std::string& session, const std::vector<Grant>& grants) const;
  Result<> revoke_grants(const std::string& project, const std::vector<std::string>& ids) const;

  Result<std::vector<Pin>> pins(const std::string& project) const;
  // Either way, it notes what has changed.
  Result<> save_pins(const std::string& project, const std::vector<Pin>& pins,
                     IfPinned if_pinned) const;

  // The tokens for a remote server, as JSON. They hold in every project.
  Result<std::optional<std::string>> login(const std::string& url) const;
  // Nothing forgets them.
  Result<> save_login(const std::string& url, const std::optional<std::string>& login) const;

 private:
  Result<std::vector<Database::Row>> read(std::string_view sql,
                                          std::initializer_list<std::string_view> values) const;
  Result<> write(const std::function<Result<>(Database&)>& change) const;

  std::string folder_;
  std::string path_;
  std::string damage_;

  // The last read's connection, which the next one uses unless the file has changed.
  mutable std::optional<Database> reader_;
  mutable std::string reader_stamp_;
};

}  // namespace toolgate
