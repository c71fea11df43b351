#include "state/postgres/connection.h"

#include <dlfcn.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>

#include "base/text.h"

namespace toolgate::state {
namespace {

struct Libpq {
  void* library = dlopen("libpq.so.5", RTLD_NOW);

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): libpq's names, as
// members.
#define TOOLGATE_FROM_LIBPQ(name) \
  decltype(&PQ##name) name = reinterpret_cast<decltype(name)>(dlsym(library, "PQ" #name))
  TOOLGATE_FROM_LIBPQ(clear);
  TOOLGATE_FROM_LIBPQ(connectdbParams);
  TOOLGATE_FROM_LIBPQ(conninfoFree);
  TOOLGATE_FROM_LIBPQ(conninfoParse);
  TOOLGATE_FROM_LIBPQ(consumeInput);
  TOOLGATE_FROM_LIBPQ(errorMessage);
  TOOLGATE_FROM_LIBPQ(finish);
  TOOLGATE_FROM_LIBPQ(flush);
  TOOLGATE_FROM_LIBPQ(freemem);
  TOOLGATE_FROM_LIBPQ(getResult);
  TOOLGATE_FROM_LIBPQ(getlength);
  TOOLGATE_FROM_LIBPQ(getvalue);
  TOOLGATE_FROM_LIBPQ(isBusy);
  TOOLGATE_FROM_LIBPQ(nfields);
  TOOLGATE_FROM_LIBPQ(notifies);
  TOOLGATE_FROM_LIBPQ(ntuples);
  TOOLGATE_FROM_LIBPQ(parameterStatus);
  TOOLGATE_FROM_LIBPQ(resultErrorField);
  TOOLGATE_FROM_LIBPQ(resultErrorMessage);
  TOOLGATE_FROM_LIBPQ(resultStatus);
  TOOLGATE_FROM_LIBPQ(sendQuery);
  TOOLGATE_FROM_LIBPQ(sendQueryParams);
  TOOLGATE_FROM_LIBPQ(sendQueryPrepared);
  TOOLGATE_FROM_LIBPQ(setNoticeProcessor);
  TOOLGATE_FROM_LIBPQ(setnonblocking);
  TOOLGATE_FROM_LIBPQ(socket);
  TOOLGATE_FROM_LIBPQ(status);
  TOOLGATE_FROM_LIBPQ(transactionStatus);
  // NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
};

const Libpq& pq() {
  static const Libpq loaded;
  return loaded;
}

std::unexpected<Error> store_says(std::string_view message) {
  return fail("the store: {}", visible(cut(message.substr(0, message.find('\n')), 500)));
}

struct BinaryValues {
  explicit BinaryValues(const SqlValues& values) : formats(values.size(), 1) {
    for (const std::string_view value : values) {
      starts.push_back(value.empty() ? "" : std::to_address(value.begin()));  // Null is NULL.
      lengths.push_back(static_cast<int>(value.size()));
    }
  }
  int count() const { return static_cast<int>(starts.size()); }

  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;
};

Result<SqlRows> rows_of(const PGresult* result) {
  if (pq().resultStatus(result) == PGRES_FATAL_ERROR) {
    const char* primary = pq().resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return store_says(primary != nullptr ? primary : pq().resultErrorMessage(result));
  }
  SqlRows rows;
  for (int row = 0; row < pq().ntuples(result); ++row) {
    std::vector<std::string>& values = rows.emplace_back();
    for (int column = 0; column < pq().nfields(result); ++column) {
      values.emplace_back(pq().getvalue(result, row, column),
                          static_cast<std::size_t>(pq().getlength(result, row, column)));
    }
  }
  return rows;
}

bool has_input(int socket) {
  pollfd wanted{socket, POLLIN};
  return poll(&wanted, 1, 0) > 0;
}

}  // namespace

void PgConnection::Close::operator()(pg_conn* connection) const {
  pq().finish(connection);
}

Result<PgConnection> PgConnection::open(const std::string& url, Needs needs) {
  if (pq().library == nullptr) return fail("--store needs libpq (Debian's libpq5)");
  // libpq's own complaint would quote the password.
  PQconninfoOption* parsed = pq().conninfoParse(url.c_str(), nullptr);
  if (parsed == nullptr) {
    return fail(
        "the store's URL is not valid; write postgresql://USER@HOST/DATABASE, and give a password "
        "in PGPASSWORD");
  }
  pq().conninfoFree(parsed);
  // The URL overrides those before it.
  const std::pair<const char*, const char*> settings[] = {
      {"connect_timeout", "5"},
      {"keepalives_idle", "5"},
      {"keepalives_interval", "1"},
      {"keepalives_count", "3"},
      {"tcp_user_timeout", "10000"},
      {"application_name", "toolgate"},
      {"target_session_attrs", needs == Needs::writing ? "read-write" : "any"},
      {"dbname", url.c_str()},
      {"client_encoding", "UTF8"},
      {nullptr, nullptr}};
  const auto keys = mapped(settings, [](const auto& setting) { return setting.first; });
  const auto values = mapped(settings, [](const auto& setting) { return setting.second; });
  PgConnection made;
  made.connection_.reset(pq().connectdbParams(keys.data(), values.data(), 1));
  PGconn* connection = made.connection_.get();
  if (pq().status(connection) != CONNECTION_OK) return made.last_error();
  const char* stated = pq().parameterStatus(connection, "server_encoding");
  if (const std::string_view encoding = stated != nullptr ? stated : "UTF8";
      encoding != "UTF8" && encoding != "SQL_ASCII")
    return fail("the store's encoding is {}; make a database with ENCODING 'UTF8'", encoding);
  pq().setNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  pq().setnonblocking(connection, 1);
  // The server too must notice a machine that has gone, or its locks would stay.
  TOOLGATE_CHECK(made.execute(
      "SET search_path = toolgate; SET default_transaction_isolation = 'read committed';"
      "SET statement_timeout = '4s'; SET idle_in_transaction_session_timeout = '10s';"
      "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = "
      "3"));
  return made;
}

Result<SqlRows> PgConnection::query(const std::string& sql, const SqlValues& values) {
  const BinaryValues given(values);
  if (pq().sendQueryParams(connection_.get(), sql.c_str(), given.count(), nullptr,
                           given.starts.data(), given.lengths.data(), given.formats.data(), 1) == 0)
    return last_error();
  return wait_for_rows();
}

Result<> PgConnection::execute(const std::string& script) {
  if (pq().sendQuery(connection_.get(), script.c_str()) == 0) return last_error();
  TOOLGATE_CHECK(wait_for_rows());
  return {};
}

Result<SqlRows> PgConnection::wait_for_rows() {
  while (true) {
    const Result<bool> is_sent = flush();
    TOOLGATE_CHECK(is_sent);
    pollfd wanted{socket(), static_cast<short>(*is_sent ? POLLIN : POLLIN | POLLOUT)};
    if (poll(&wanted, 1, std::chrono::milliseconds(store_patience).count()) == 0)
      return store_says("it does not answer");
    auto received = receive();
    TOOLGATE_CHECK(received);
    if (auto& ended = *received) return std::move(*ended);
  }
}

// A server that ends a connection says so first.
bool PgConnection::is_idle() const {
  return pq().transactionStatus(connection_.get()) == PQTRANS_IDLE && !has_input(socket());
}

int PgConnection::socket() const {
  return pq().socket(connection_.get());
}

Result<> PgConnection::send_prepared(const char* name, const SqlValues& values) {
  const BinaryValues given(values);
  if (pq().sendQueryPrepared(connection_.get(), name, given.count(), given.starts.data(),
                             given.lengths.data(), given.formats.data(), 1) == 0)
    return last_error();
  return {};
}

Result<bool> PgConnection::flush() {
  const int status = pq().flush(connection_.get());
  if (status < 0) return last_error();
  return status == 0;
}

Result<std::optional<Result<SqlRows>>> PgConnection::receive() {
  PGconn* connection = connection_.get();
  do {
    if (pq().consumeInput(connection) == 0) return last_error();
  } while (has_input(socket()));
  while (pq().isBusy(connection) == 0) {
    PGresult* result = pq().getResult(connection);
    if (result == nullptr) return std::exchange(outcome_, std::nullopt);
    if (!outcome_ || *outcome_) outcome_ = rows_of(result);
    pq().clear(result);
  }
  return std::nullopt;
}

std::vector<std::string> PgConnection::take_news() {
  std::vector<std::string> news;
  while (PGnotify* one = pq().notifies(connection_.get())) {
    news.emplace_back(one->extra);
    pq().freemem(one);
  }
  return news;
}

std::unexpected<Error> PgConnection::last_error() const {
  return store_says(pq().errorMessage(connection_.get()));
}

}  // namespace toolgate::state
