#include "state/postgres/pool.h"

namespace toolgate::state {

Result<SqlRows> PgPool::query(const std::string& sql, const SqlValues& values) const {
  const auto start = std::chrono::steady_clock::now();
  auto connection = take();
  Result<SqlRows> rows =
      connection ? connection->query(sql, values) : std::unexpected(connection.error());
  if (connection) give_back(std::move(*connection));
  // Or each in a queue would wait as long.
  if (const auto now = std::chrono::steady_clock::now(); !rows && now - start >= store_patience / 2)
    stalled_until_ = now + store_patience;
  return rows;
}

Result<> PgPool::change(const std::string& sql, const SqlValues& values) const {
  TOOLGATE_CHECK(query(sql, values));
  return {};
}

Result<> PgPool::in_transaction(const std::function<Result<>(PgConnection&)>& work) const {
  auto connection = take();
  TOOLGATE_CHECK(connection);
  TOOLGATE_CHECK(connection->execute("BEGIN"));
  TOOLGATE_CHECK(work(*connection));
  TOOLGATE_CHECK(connection->execute("COMMIT"));
  give_back(std::move(*connection));
  return {};
}

Result<PgConnection> PgPool::take() const {
  if (is_down_ || std::chrono::steady_clock::now() < stalled_until_.load())
    return fail("the store cannot be reached");
  for (const std::scoped_lock lock(mutex_); !idle_.empty();) {
    PgConnection connection = std::move(idle_.back());
    idle_.pop_back();
    if (connection.is_idle()) return connection;
  }
  return PgConnection::open(url_, needs_);
}

// Only one with a link is told, and that writes. Another server may be the one for that by then.
void PgPool::set_down(bool is_down) {
  is_down_ = is_down;
  needs_ = PgConnection::Needs::writing;
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

void PgPool::give_back(PgConnection connection) const {
  if (!connection.is_idle()) return;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(connection));
}

}  // namespace toolgate::state
