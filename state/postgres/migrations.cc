#include "state/postgres/migrations.h"

#include <array>

namespace toolgate::state {
namespace {

// Entry N takes the schema from version N to the next. Never change one that was released.
constexpr std::array<std::string_view, 1> team_migrations{R"(
  CREATE TABLE gate (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    public_key text NOT NULL, checkpoints text NOT NULL DEFAULT '');

  CREATE TABLE grants (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, created timestamptz NOT NULL DEFAULT now(),
    person text NOT NULL, session text NOT NULL, kind text NOT NULL, target text NOT NULL,
    includes_below text NOT NULL, cause text NOT NULL,
    server text NOT NULL, identity text NOT NULL, binding text NOT NULL);
  CREATE UNIQUE INDEX ON grants (person, session, kind, md5(target), includes_below, md5(cause),
    md5(identity), server);
  CREATE TABLE pins (
    server text, tool text, definition text NOT NULL, changed text NOT NULL,
    PRIMARY KEY (server, tool));
  CREATE TABLE logins (url text, person text, sealed text NOT NULL, PRIMARY KEY (url, person));

  CREATE TABLE prompts (
    id text PRIMARY KEY, created timestamptz NOT NULL DEFAULT now(),
    changed timestamptz NOT NULL DEFAULT now(),
    key text NOT NULL, basis text NOT NULL, prompt text NOT NULL,
    waiting_at text, choice text, note text, answered_by text);
  CREATE INDEX ON prompts (key);

  CREATE TABLE replicas (
    id text PRIMARY KEY, url text NOT NULL, seen timestamptz NOT NULL DEFAULT now());
  CREATE TABLE sessions (
    key text PRIMARY KEY, id text NOT NULL UNIQUE, opening text NOT NULL, replica text,
    used timestamptz NOT NULL DEFAULT now());
  CREATE TABLE marks (
    id bigint GENERATED ALWAYS AS IDENTITY, memory text REFERENCES sessions (id) ON DELETE CASCADE,
    author smallint NOT NULL, label bytea NOT NULL, fingerprints bytea NOT NULL,
    PRIMARY KEY (memory, id));
  CREATE TABLE counted_calls (
    counter text NOT NULL, memory text REFERENCES sessions (id) ON DELETE CASCADE,
    until timestamptz NOT NULL);
  CREATE INDEX ON counted_calls (counter, until);
  CREATE INDEX ON counted_calls (memory) WHERE memory IS NOT NULL;

  CREATE TABLE trail (
    part text, number bigint, person text NOT NULL, call text NOT NULL, line text NOT NULL,
    written timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (part, number));
  CREATE INDEX ON trail (person, written);
  CREATE INDEX ON trail (written);

  -- A process holds the advisory lock of its name for as long as it is connected.
  CREATE FUNCTION lock_of(name text) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtextextended('toolgate ' || name, 0) $$;
  CREATE FUNCTION is_there(name text) RETURNS boolean LANGUAGE sql
    AS $$ SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (classid::bigint << 32) | objid::bigint = toolgate.lock_of(name)) $$;

  -- Triggers tell the gates, so that a change by hand holds at once too.
  CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM pg_notify('toolgate', TG_ARGV[0] || ' ' ||
        coalesce(to_jsonb(CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END) ->> TG_ARGV[1], ''));
      RETURN NULL;
    END $$;
  CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON grants
    FOR EACH ROW EXECUTE FUNCTION tell('person', 'person');
  CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON logins
    FOR EACH ROW EXECUTE FUNCTION tell('person', 'person');
  CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON prompts
    FOR EACH ROW EXECUTE FUNCTION tell('prompt', 'id');
  CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON pins
    FOR EACH ROW EXECUTE FUNCTION tell('all', '');
  CREATE TRIGGER tell_all AFTER TRUNCATE ON grants EXECUTE FUNCTION tell('all', '');
  CREATE TRIGGER tell_all AFTER TRUNCATE ON logins EXECUTE FUNCTION tell('all', '');
  CREATE TRIGGER tell_all AFTER TRUNCATE ON pins EXECUTE FUNCTION tell('all', '');
)"};

Result<std::size_t> team_version(PgConnection& connection) {
  const auto tables = connection.query(
      "SELECT tablename::text FROM pg_tables WHERE schemaname = 'toolgate' AND tablename = "
      "'migrations'");
  TOOLGATE_CHECK(tables);
  if (tables->empty()) return 0;
  const auto rows =
      connection.query("SELECT coalesce(max(number), 0)::text FROM toolgate.migrations");
  TOOLGATE_CHECK(rows);
  const std::size_t version = std::stoul(rows->at(0).at(0));
  if (version <= team_migrations.size()) return version;
  return fail("the store was written by a newer toolgate (schema {}); upgrade this one", version);
}

}  // namespace

Result<> migrate(const PgPool& pool) {
  auto connection = pool.take();
  TOOLGATE_CHECK(connection);
  auto version = team_version(*connection);
  TOOLGATE_CHECK(version);
  if (*version == team_migrations.size()) {
    pool.give_back(std::move(*connection));
    return {};
  }
  // Before the transaction, so that this sees what another has just made. Closing lets it go.
  TOOLGATE_CHECK(connection->execute("SELECT pg_advisory_lock(hashtext('toolgate migrations'))"));
  version = team_version(*connection);
  TOOLGATE_CHECK(version);
  std::string script = R"(
    DO $$ BEGIN IF to_regnamespace('toolgate') IS NULL THEN CREATE SCHEMA toolgate; END IF; END $$;
    CREATE TABLE IF NOT EXISTS migrations (
      number integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());)";
  for (std::size_t step = *version; step < team_migrations.size(); ++step)
    script += format("{} INSERT INTO migrations VALUES ({});", team_migrations.at(step), step + 1);
  return connection->execute(script);  // One script is one transaction.
}

}  // namespace toolgate::state
