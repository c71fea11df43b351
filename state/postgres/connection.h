// One connection to PostgreSQL, through libpq, which is loaded when the first is made.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct pg_conn;

namespace toolgate::state {

// For any one statement. After that the store counts as down.
inline constexpr std::chrono::seconds store_patience{5};

// Values go in and out as bytes, so each must be of the type `text` or `bytea`. NULL is empty.
using SqlValues = std::vector<std::string_view>;
using SqlRows = std::vector<std::vector<std::string>>;

class PgConnection {
 public:
  enum class Needs : std::uint8_t { reading, writing };

  // It blocks, as do the next two.
  static Result<PgConnection> open(const std::string& url, Needs needs = Needs::reading);
  Result<SqlRows> query(const std::string& sql, const SqlValues& values = {});
  Result<> execute(const std::string& script);

  // Whether it is fit for another statement, as far as can be told without one.
  bool is_idle() const;

  // The rest never blocks.
  int socket() const;
  Result<> send_prepared(const char* name, const SqlValues& values);
  // False if it has to be called again once the socket is writable.
  Result<bool> flush();
  // Takes in what has come. Nothing until the statement that was sent has ended.
  Result<std::optional<Result<SqlRows>>> receive();
  // The payloads of NOTIFY that `receive` has met.
  std::vector<std::string> take_news();

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
  };

  std::unexpected<Error> last_error() const;
  Result<SqlRows> wait_for_rows();

  std::unique_ptr<pg_conn, Close> connection_;
  std::optional<Result<SqlRows>> outcome_;  // Of the statement that is under way.
};

}  // namespace toolgate::state
