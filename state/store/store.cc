#include "state/store/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <utility>

#include "base/digest.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "state/audit/trail_files.h"
#include "state/gate_key.h"
#include "state/prompts/folder_board.h"

namespace toolgate::state {
namespace {

// Entry N takes the schema from version N to the next. Never change one that was released.
constexpr std::array<std::string_view, 2> migrations{
    R"(CREATE TABLE trust (
         project TEXT NOT NULL, worktree TEXT NOT NULL, path TEXT NOT NULL, text TEXT NOT NULL,
         PRIMARY KEY (project, worktree, path));
       CREATE TABLE grants (
         id INTEGER PRIMARY KEY AUTOINCREMENT,
         created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
         project TEXT NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL,
         includes_below INTEGER NOT NULL, cause TEXT NOT NULL,
         server TEXT NOT NULL, identity TEXT NOT NULL, binding TEXT NOT NULL,
         UNIQUE (project, kind, target, includes_below, cause, server, identity));)",
    R"(CREATE TABLE pins (
         project TEXT NOT NULL, server TEXT NOT NULL, tool TEXT NOT NULL,
         definition TEXT NOT NULL, changed TEXT NOT NULL DEFAULT '',
         PRIMARY KEY (project, server, tool));
       CREATE TABLE logins (url TEXT PRIMARY KEY, login TEXT NOT NULL);)",
};

Result<std::size_t> schema_version(Database& database, const std::string& path) {
  auto rows = database.query("PRAGMA user_version");
  TOOLGATE_CHECK(rows);
  const std::size_t version = std::stoul(rows->at(0).at(0));
  if (version <= migrations.size()) return version;
  return fail("{} was written by a newer toolgate (schema {}); upgrade this one", path, version);
}

Result<Database> open_migrated(const std::string& path) {
  auto database = Database::open(path);
  TOOLGATE_CHECK(database);
  auto version = schema_version(*database, path);
  if (version == migrations.size()) return database;
  TOOLGATE_CHECK(version);
  TOOLGATE_CHECK(database->execute("BEGIN IMMEDIATE"));
  version = schema_version(*database, path);  // Another gate may have been quicker.
  TOOLGATE_CHECK(version);
  for (std::size_t step = *version; step < migrations.size(); ++step) {
    TOOLGATE_CHECK(database->execute(std::string(migrations.at(step))));
  }
  TOOLGATE_CHECK(database->execute(format("PRAGMA user_version = {}; COMMIT", migrations.size())));
  return database;
}

// A session's grants stand among those of projects, whose keys all start with a slash, and a
// person's under the project's key with their name on a second line.
std::string lasting_owner(const GrantOwner& owner) {
  return owner.person.empty() ? owner.project : format("{}\n{}", owner.project, owner.person);
}

std::string session_owner(const std::string& session) {
  return "session " + session;
}

constexpr std::string_view grant_columns =
    "id, created, iif(instr(project, ?1 || char(10)) = 1, substr(project, length(?1) + 2), ''), "
    "kind, target, includes_below, cause, server, identity, binding";
constexpr std::string_view is_of_project = "(project = ?1 OR instr(project, ?1 || char(10)) = 1)";
constexpr std::string_view a_day_ago = "strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-1 day')";

Result<> dropping_rows(Result<std::vector<Database::Row>> rows) {
  TOOLGATE_CHECK(rows);
  return {};
}

}  // namespace

Store::Store(std::string state_folder)
    : folder_(std::move(state_folder)), path_(join_path(folder_, "state.db")) {}

Stores Store::all() const {
  return {
      *this,
      *this,
      *this,
      *this,
      memories_,
      std::bind_front(open_trail_files, folder_),
      [this](BoardOwner owner) { return std::make_unique<FolderBoard>(folder_, std::move(owner)); },
      [this](Approver::Listener listener) {
        return Approver::open(folder_, {}, std::move(listener));
      },
      std::bind_front(read_trail_files, folder_)};
}

void Store::ignore_if_damaged() {
  const auto checked = read("PRAGMA quick_check(1)", {});
  const auto projects = trusted_projects();
  if (!checked || !projects) {
    damage_ = (checked ? projects.error() : checked.error()).message;
  } else if (!checked->empty() && checked->front().front() != "ok") {
    damage_ = damaged_database(path_, "its check failed").error().message;
  }
}

Result<TrustedCopies> Store::trusted_copies(const std::string& project,
                                            const std::string& worktree) const {
  auto rows = read(
      "SELECT path, text FROM trust WHERE project = ? "
      "ORDER BY worktree = ? DESC, worktree = project DESC, rowid DESC",
      {project, worktree});
  TOOLGATE_CHECK(rows);
  TrustedCopies copies;
  for (Database::Row& row : *rows) copies[row[0]].push_back(std::move(row[1]));
  return copies;
}

Result<std::vector<std::string>> Store::trusted_projects() const {
  auto rows = read("SELECT DISTINCT project FROM trust", {});
  TOOLGATE_CHECK(rows);
  std::vector<std::string> projects;
  for (Database::Row& row : *rows) projects.push_back(std::move(row[0]));
  return projects;
}

Result<> Store::trust(const std::string& project, const std::string& worktree,
                      const std::string& path, const std::optional<std::string>& text) const {
  return write([&](Database& database) -> Result<> {
    // A copy of no worktree is text that is about to be written, and only bridges to this one.
    TOOLGATE_CHECK(database.query(
        "DELETE FROM trust WHERE project = ? AND worktree = '' AND path = ?", {project, path}));
    return dropping_rows(
        text ? database.query("REPLACE INTO trust VALUES (?, ?, ?, ?)",
                              {project, worktree, path, *text})
             : database.query("DELETE FROM trust WHERE project = ? AND path = ?", {project, path}));
  });
}

Result<std::vector<StoredGrant>> Store::grants(const GrantOwner& owner) const {
  const auto rows =
      read(format("SELECT {} FROM grants WHERE project = ?2 OR (project = ?3 AND created > {}) "
                  "ORDER BY id",
                  grant_columns, a_day_ago),
           {owner.project, lasting_owner(owner), session_owner(owner.session)});
  TOOLGATE_CHECK(rows);
  return grants_in(*rows);
}

Result<std::vector<StoredGrant>> Store::all_grants(const std::string& project) const {
  const auto rows =
      read(format("SELECT {} FROM grants WHERE {} ORDER BY id", grant_columns, is_of_project),
           {project});
  TOOLGATE_CHECK(rows);
  return grants_in(*rows);
}

Result<> Store::add_grants(const GrantOwner& owner, const std::vector<Grant>& grants) const {
  const std::string key =
      owner.session.empty() ? lasting_owner(owner) : session_owner(owner.session);
  return write([&](Database& database) -> Result<> {
    for (const Grant& grant : grants) {
      TOOLGATE_CHECK(database.query(
          "REPLACE INTO grants "
          "(project, kind, target, includes_below, cause, server, identity, binding) "
          "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
          {key, name_of(grant.kind), grant.target, grant.includes_below ? "1" : "0", grant.cause,
           grant.server, grant.identity, grant.binding}));
    }
    return dropping_rows(database.query(
        format("DELETE FROM grants WHERE project GLOB ? AND created < {}", a_day_ago),
        {session_owner("*")}));
  });
}

Result<> Store::revoke_grants(const std::string& project,
                              const std::vector<std::string>& ids) const {
  return write([&](Database& database) -> Result<> {
    for (const std::string& id : ids) {
      auto revoked = database.query(
          format("DELETE FROM grants WHERE {} AND id = ?2 RETURNING id", is_of_project),
          {project, id});
      TOOLGATE_CHECK(revoked);
      if (revoked->empty()) return fail("this project has no grant {}; see `toolgate grants`", id);
    }
    return {};
  });
}

Result<std::vector<Pin>> Store::pins(const std::string& project) const {
  auto rows = read(
      "SELECT server, tool, definition, changed FROM pins WHERE project = ? ORDER BY server, tool",
      {project});
  TOOLGATE_CHECK(rows);
  std::vector<Pin> found;
  for (Database::Row& row : *rows)
    found.push_back({std::move(row[0]), std::move(row[1]), std::move(row[2]), std::move(row[3])});
  return found;
}

Result<> Store::save_pins(const std::string& project, const std::vector<Pin>& pins,
                          IfPinned if_pinned) const {
  const std::string sql = format(
      "INSERT INTO pins VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET changed = "
      "excluded.changed{}",
      if_pinned == IfPinned::replace ? ", definition = excluded.definition" : "");
  return write([&](Database& database) -> Result<> {
    for (const Pin& pin : pins)
      TOOLGATE_CHECK(
          database.query(sql, {project, pin.server, pin.tool, pin.definition, pin.changed}));
    return {};
  });
}

Result<std::string> Store::login(const LoginName& name) const {
  auto rows = read("SELECT login FROM logins WHERE url = ?", {name.text()});
  TOOLGATE_CHECK(rows);
  if (rows->empty()) return "";
  if (name.person.empty()) return rows->front().front();
  const auto key = GateKey::in_state_folder(folder_);
  TOOLGATE_CHECK(key);
  return key->unseal(rows->front().front(), name.text()).value_or("");
}

Result<> Store::save_login(const LoginName& name, const std::optional<std::string>& login) const {
  std::string kept = login.value_or("");
  if (!name.person.empty()) {
    const auto key = GateKey::in_state_folder(folder_);
    TOOLGATE_CHECK(key);
    kept = key->seal(kept, name.text());
  }
  return write([&](Database& database) {
    return dropping_rows(
        login ? database.query("REPLACE INTO logins VALUES (?, ?)", {name.text(), kept})
              : database.query("DELETE FROM logins WHERE url = ?", {name.text()}));
  });
}

Result<std::shared_ptr<void>> Store::try_lock_login(const LoginName& name) const {
  const std::string folder = join_path(folder_, "login-locks");
  TOOLGATE_CHECK(make_private_folders(folder));
  const std::string path = join_path(folder, sha256({name.text()}));
  auto file =
      std::make_shared<Fd>(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!*file) return fail_errno(format("cannot open {}", path));
  if (flock(file->get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return nullptr;
    return fail_errno(format("cannot lock {}", path));
  }
  // Closing is not enough: a child that was forked meanwhile may hold the descriptor too.
  return std::shared_ptr<void>(file.get(), [file](void*) { flock(file->get(), LOCK_UN); });
}

Result<std::vector<Database::Row>> Store::read(
    std::string_view sql, std::initializer_list<std::string_view> values) const {
  if (!damage_.empty() || !path_exists(path_)) return {};
  const std::scoped_lock lock(reader_->mutex);
  if (std::string stamp = file_stamp(path_); stamp != reader_->stamp) {
    auto database = open_migrated(path_);
    TOOLGATE_CHECK(database);
    reader_->database = std::move(*database);
    reader_->stamp = std::move(stamp);
  }
  return reader_->database->query(sql, values);
}

Result<> Store::write(const std::function<Result<>(Database&)>& change) const {
  TOOLGATE_CHECK(make_private_folders(folder_));
  // Made here, since SQLite would make it readable for all. Only if it is new, since closing it
  // would end the locks of other threads.
  if (!Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) && errno != EEXIST) {
    return fail_errno(format("cannot write {}", path_));
  }
  auto database = open_migrated(path_);
  TOOLGATE_CHECK(database);
  TOOLGATE_CHECK(database->execute("BEGIN IMMEDIATE"));
  TOOLGATE_CHECK(change(*database));  // Closing the database rolls back.
  return database->execute("COMMIT");
}

}  // namespace toolgate::state
