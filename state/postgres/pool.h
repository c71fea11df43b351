// Connections to a team's store, for statements that block. Any thread may use it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "state/postgres/connection.h"

namespace toolgate::state {

class PgPool {
 public:
  explicit PgPool(std::string url) : url_(std::move(url)) {}

  const std::string& url() const { return url_; }

  Result<SqlRows> query(const std::string& sql, const SqlValues& values = {}) const;
  Result<> change(const std::string& sql, const SqlValues& values = {}) const;
  Result<> in_transaction(const std::function<Result<>(PgConnection&)>& work) const;

  // One that is not given back is closed, which rolls back and lets its locks go.
  Result<PgConnection> take() const;
  void give_back(PgConnection connection) const;

  // While it is, all fails at once.
  void set_down(bool is_down);

 private:
  std::string url_;
  std::atomic<bool> is_down_ = false;
  std::atomic<PgConnection::Needs> needs_ = PgConnection::Needs::reading;
  mutable std::atomic<std::chrono::steady_clock::time_point> stalled_until_;
  mutable std::mutex mutex_;
  mutable std::vector<PgConnection> idle_;
};

}  // namespace toolgate::state
