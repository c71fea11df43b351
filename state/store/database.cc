#include "state/store/database.h"

#include <sqlite3.h>

#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate::state {

std::unexpected<Error> damaged_database(const std::string& path, std::string_view sign) {
  return fail(
      "{} is damaged ({}). It holds which policies you trusted, and your grants, pins and logins. "
      "Restore it from a backup, or start afresh: run `{}`, and then `toolgate trust` in each "
      "project.",
      path, sign, shell_words({"mv", path, path + ".damaged"}));
}

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close(connection);
}

Result<Database> Database::open(const std::string& path) {
  constexpr int busy_timeout_ms = 5000;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  Database database;
  database.path_ = path;
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return database.last_error();
  sqlite3_busy_timeout(connection, busy_timeout_ms);
  return database;
}

Result<std::vector<Database::Row>> Database::query(std::string_view sql,
                                                   std::initializer_list<std::string_view> values) {
  sqlite3_stmt* statement = nullptr;
  const ScopeExit finalize([&] { sqlite3_finalize(statement); });
  int status = sqlite3_prepare_v2(connection_.get(), std::to_address(sql.begin()),
                                  static_cast<int>(sql.size()), &statement, nullptr);
  for (int index = 1; const std::string_view value : values) {
    if (status != SQLITE_OK) break;
    // A null pointer would bind NULL.
    const char* bytes = value.empty() ? "" : std::to_address(value.begin());
    status = sqlite3_bind_text64(statement, index++, bytes, value.size(), nullptr, SQLITE_UTF8);
  }
  if (status != SQLITE_OK) return last_error();

  std::vector<Row> rows;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      row.emplace_back(bytes, bytes + sqlite3_column_bytes(statement, column));
    }
  }
  if (status != SQLITE_DONE) return last_error();
  return rows;
}

Result<> Database::execute(const std::string& script) {
  if (sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return last_error();
  }
  return {};
}

std::unexpected<Error> Database::last_error() const {
  const std::string_view message = sqlite3_errmsg(connection_.get());
  switch (sqlite3_errcode(connection_.get())) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // The statements are fixed, so a table is not as it should be.
      return damaged_database(path_, message);
    case SQLITE_BUSY:
      return fail("{} is locked by another program; end that, and try again", path_);
    case SQLITE_FULL:
      return fail("{} cannot be written, since its disk is full; make room there", path_);
    default:
      return fail("{}: {}; check that it is a file that you may read and write", path_, message);
  }
}

}  // namespace toolgate::state
