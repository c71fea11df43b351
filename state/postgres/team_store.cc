#include "state/postgres/team_store.h"

#include "base/async/workers.h"
#include "base/text.h"
#include "state/postgres/migrations.h"
#include "state/postgres/team_board.h"

namespace toolgate::state {
namespace {

constexpr std::string_view team_grant_columns =
    R"(id::text, to_char(created AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), person, )"
    "kind, target, includes_below, cause, server, identity, binding";

}  // namespace

Result<std::unique_ptr<TeamStore>> TeamStore::open(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    return fail("--store takes a URL, as in postgresql://USER@HOST/DATABASE");
  auto store = std::make_unique<TeamStore>(url);
  TOOLGATE_CHECK(migrate(store->pool_));
  return store;
}

TeamStore::~TeamStore() {
  finish_chores();
}

Result<> TeamStore::use_key(GateKey key) {
  const std::string pem = key.public_key().pem();
  TOOLGATE_CHECK(
      pool_.change("INSERT INTO gate (public_key) VALUES ($1) ON CONFLICT DO NOTHING", {pem}));
  const auto known = public_key();
  TOOLGATE_CHECK(known);
  if (*known != pem) {
    return fail(
        "the store has been used with another key. Give each replica the same file with "
        "--store-key; the first one's is gate.key in its state folder, unless it was given one");
  }
  key_ = std::move(key);
  return {};
}

Result<std::string> TeamStore::public_key() const {
  const auto rows = pool_.query("SELECT public_key FROM gate");
  TOOLGATE_CHECK(rows);
  return rows->empty() ? "" : rows->front().front();
}

Result<> TeamStore::join(const std::string& replica) {
  replica_ = replica;
  auto link = PgLink::open(pool_, format("SELECT pg_advisory_lock_shared(lock_of('{}')); {}",
                                         replica, TrailWriter::preparation));
  TOOLGATE_CHECK(link);
  link_ = std::move(*link);
  trail_ = std::make_unique<TrailWriter>(pool_, *link_, key_, replica);
  return {};
}

Stores TeamStore::all(const TrustStore& trust) {
  return {trust,
          *this,
          *this,
          *this,
          memories_,
          [this](TrailOwner owner) { return trail_->open(std::move(owner)); },
          [this](BoardOwner owner) {
            return open_team_board(pool_, *link_, replica_, std::move(owner));
          },
          std::bind_front(&TeamStore::open_approver, this),
          [this] { return read_team_trail(pool_); }};
}

Result<std::unique_ptr<Approver>> TeamStore::open_approver(Approver::Listener listener) {
  if (!link_) {
    auto link =
        PgLink::open(pool_, format("SELECT pg_advisory_lock_shared(lock_of('{}'))", approver_lock));
    TOOLGATE_CHECK(link);
    link_ = std::move(*link);
  }
  return open_team_approver(pool_, *link_, std::move(listener));
}

Result<std::vector<StoredGrant>> TeamStore::grants(const GrantOwner& owner) const {
  const auto rows = pool_.query(
      format("SELECT {} FROM grants WHERE person = $1 AND (session = '' OR (session = $2 AND "
             "created > now() - interval '1 day')) ORDER BY grants.id",
             team_grant_columns),
      {owner.person, owner.session});
  TOOLGATE_CHECK(rows);
  return grants_in(*rows);
}

Result<std::vector<StoredGrant>> TeamStore::all_grants(const std::string& /*project*/) const {
  const auto rows = pool_.query(
      format("SELECT {} FROM grants WHERE session = '' ORDER BY grants.id", team_grant_columns));
  TOOLGATE_CHECK(rows);
  return grants_in(*rows);
}

Result<> TeamStore::add_grants(const GrantOwner& owner, const std::vector<Grant>& grants) const {
  return pool_.in_transaction([&](PgConnection& connection) -> Result<> {
    for (const Grant& grant : grants) {
      TOOLGATE_CHECK(connection.query(
          "INSERT INTO grants (person, session, kind, target, includes_below, cause, server, "
          "identity, binding) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (person, "
          "session, kind, md5(target), includes_below, md5(cause), md5(identity), server) "
          "DO UPDATE SET binding = $9, created = now()",
          {owner.person, owner.session, name_of(grant.kind), grant.target,
           grant.includes_below ? "1" : "0", grant.cause, grant.server, grant.identity,
           grant.binding}));
    }
    return {};
  });
}

Result<> TeamStore::revoke_grants(const std::string& /*project*/,
                                  const std::vector<std::string>& ids) const {
  return pool_.in_transaction([&](PgConnection& connection) -> Result<> {
    for (const std::string& id : ids) {
      const auto revoked =
          connection.query("DELETE FROM grants WHERE id::text = $1 RETURNING person", {id});
      TOOLGATE_CHECK(revoked);
      if (revoked->empty()) return fail("the store has no grant {}; see `toolgate grants`", id);
    }
    return {};
  });
}

Result<std::vector<Pin>> TeamStore::pins(const std::string& /*project*/) const {
  auto rows = pool_.query("SELECT server, tool, definition, changed FROM pins ORDER BY 1, 2");
  TOOLGATE_CHECK(rows);
  return mapped(*rows, [](const auto& row) { return Pin{row[0], row[1], row[2], row[3]}; });
}

// A row that stays as it is tells no replica to read it again.
Result<> TeamStore::save_pins(const std::string& /*project*/, const std::vector<Pin>& pins,
                              IfPinned if_pinned) const {
  const std::string sql = format(
      "INSERT INTO pins VALUES ($1, $2, $3, $4) ON CONFLICT (server, tool) DO UPDATE SET "
      "definition = {0}, changed = $4 WHERE (pins.definition, pins.changed) <> ({0}, $4)",
      if_pinned == IfPinned::replace ? "$3" : "pins.definition");
  return pool_.in_transaction([&](PgConnection& connection) -> Result<> {
    TOOLGATE_CHECK(connection.execute("SELECT pg_advisory_xact_lock(lock_of('pins'))"));
    for (const Pin& pin : pins)
      TOOLGATE_CHECK(connection.query(sql, {pin.server, pin.tool, pin.definition, pin.changed}));
    return {};
  });
}

Result<std::string> TeamStore::login(const LoginName& name) const {
  const auto rows = pool_.query("SELECT sealed FROM logins WHERE url = $1 AND person = $2",
                                {name.url, name.person});
  TOOLGATE_CHECK(rows);
  return rows->empty() ? "" : key_.unseal(rows->front().front(), name.text()).value_or("");
}

Result<> TeamStore::save_login(const LoginName& name,
                               const std::optional<std::string>& login) const {
  if (!login)
    return pool_.change("DELETE FROM logins WHERE url = $1 AND person = $2",
                        {name.url, name.person});
  return pool_.change(
      "INSERT INTO logins VALUES ($1, $2, $3) ON CONFLICT (url, person) DO UPDATE SET sealed = $3",
      {name.url, name.person, key_.seal(*login, name.text())});
}

// The lock is its connection's, and goes with that.
Result<std::shared_ptr<void>> TeamStore::try_lock_login(const LoginName& name) const {
  auto connection = pool_.take();
  TOOLGATE_CHECK(connection);
  const auto rows = connection->query("SELECT pg_try_advisory_lock(lock_of('login ' || $1))::text",
                                      {name.text()});
  TOOLGATE_CHECK(rows);
  if (rows->at(0).at(0) == "true") return std::make_shared<PgConnection>(std::move(*connection));
  pool_.give_back(std::move(*connection));
  return nullptr;
}

}  // namespace toolgate::state
