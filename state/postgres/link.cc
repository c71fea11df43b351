#include "state/postgres/link.h"

#include "base/async/workers.h"
#include "base/log.h"

namespace toolgate::state {
namespace {

Result<PgConnection> open_listening(const std::string& url, const std::string& script) {
  auto connection = PgConnection::open(url, PgConnection::Needs::writing);
  TOOLGATE_CHECK(connection);
  TOOLGATE_CHECK(connection->execute("LISTEN toolgate; " + script));
  return connection;
}

}  // namespace

Result<std::unique_ptr<PgLink>> PgLink::open(PgPool& pool, const std::string& script) {
  auto connection = open_listening(pool.url(), script);
  TOOLGATE_CHECK(connection);
  auto link = std::make_unique<PgLink>(pool, script);
  pool.set_down(false);
  link->connection_ = std::move(*connection);
  link->tasks_.start(link->keep_connected());
  return link;
}

PgLink::Listening PgLink::listen(Listener listener) {
  auto listening = std::make_shared<const Listener>(std::move(listener));
  listeners_.emplace_back(listening);
  return listening;
}

void PgLink::change_when_up(std::string sql, std::vector<std::string> values) {
  if (!pool_.change(sql, {values.begin(), values.end()}))
    put_off_.emplace_back(std::move(sql), std::move(values));
}

Task<Result<>> PgLink::run(const char* name, SqlValues values) {
  if (!connection_) co_return fail("the store cannot be reached");
  if (Result<> sent = connection_->send_prepared(name, values); !sent) co_return sent;
  const Future<Result<>> outcome = running_.emplace();
  running_since_ = std::chrono::steady_clock::now();
  while (!outcome.is_resolved() && connection_ && stream_ && connection_->flush() == false)
    co_await within(std::chrono::seconds(1), wait_for(stream_->writable()));
  co_return co_await outcome;
}

Task<> PgLink::keep_connected() {
  while (connection_) {
    stream_.emplace(Fd::duplicate(connection_->socket()));
    const std::optional<Error> ended = co_await unless(receive_all(), until_stalled());
    const Error problem = ended.value_or(Error{"the store does not answer"});
    log_line(problem.message + "; calls are refused until it is back");
    stream_.reset();
    connection_.reset();
    pool_.set_down(true);
    if (const auto running = std::exchange(running_, std::nullopt))
      running->resolve(fail("the store cannot be reached"));
    while (!connection_) {
      co_await sleep_for(std::chrono::milliseconds(200));
      const auto opening =
          off_loop(Chore::look_up, std::bind_front(open_listening, pool_.url(), script_));
      if (auto opened = co_await opening) connection_ = std::move(*opened);
    }
    pool_.set_down(false);
    log_line("the store is back");
    for (auto& [sql, values] : std::exchange(put_off_, {}))
      change_when_up(std::move(sql), std::move(values));
    tell("all");
  }
}

Task<Error> PgLink::receive_all() {
  while (connection_ && stream_) {
    auto received = connection_->receive();
    if (!received) co_return received.error();
    for (const std::string& news : connection_->take_news()) tell(news);
    if (const auto& rows = *received; rows && running_) {
      if (!*rows) co_return rows->error();
      running_->resolve();
      running_.reset();
    }
    co_await stream_->readable();
  }
  co_return Error();
}

Task<> PgLink::until_stalled() {
  is_doubted_ = false;
  while (!is_doubted_ &&
         (!running_ || std::chrono::steady_clock::now() - running_since_ < store_patience))
    co_await sleep_for(std::chrono::seconds(1));
}

void PgLink::tell(std::string_view news) {
  const std::string_view topic = news.substr(0, news.find(' '));
  const std::string_view which = news.substr(std::min(topic.size() + 1, news.size()));
  listeners_.remove_if([](const auto& listener) { return listener.expired(); });
  for (const auto& listener : listeners_) {
    if (const Listening held = listener.lock()) (*held)(topic, which);
  }
}

}  // namespace toolgate::state
