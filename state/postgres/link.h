// The one connection that the loop keeps to a team's store. It hears of changes, holds the lock
// that shows this process to be there, and carries the trail. So a record that is written proves
// that no change was missed.
#pragma once

#include <functional>
#include <list>

#include "base/async/event_loop.h"
#include "state/postgres/pool.h"

namespace toolgate::state {

class PgLink {
 public:
  // The topic is "person" or "prompt", with a name or an id, or "all": anything may have changed.
  using Listener = std::function<void(std::string_view topic, std::string_view which)>;
  using Listening = std::shared_ptr<const Listener>;

  // Blocks until it is first connected. `script` runs on each new connection.
  static Result<std::unique_ptr<PgLink>> open(PgPool& pool, const std::string& script);
  PgLink(PgPool& pool, std::string script) : pool_(pool), script_(std::move(script)) {}

  bool is_up() const { return connection_.has_value(); }
  // Another statement has failed, so it connects anew.
  void doubt() { is_doubted_ = true; }
  [[nodiscard]] Listening listen(Listener listener);

  // Now or, if the store is down, once it is back. It blocks, on a connection of the pool.
  void change_when_up(std::string sql, std::vector<std::string> values);
  // A statement that the script has prepared. One at a time, and the task must not be cancelled.
  // The values must last until it is awaited.
  Task<Result<>> run(const char* name, SqlValues values);

 private:
  Task<> keep_connected();
  Task<Error> receive_all();
  Task<> until_stalled();
  void tell(std::string_view news);

  PgPool& pool_;
  std::string script_;
  std::optional<PgConnection> connection_;
  std::optional<Stream> stream_;
  std::optional<Future<Result<>>> running_;
  std::chrono::steady_clock::time_point running_since_;
  bool is_doubted_ = false;
  std::list<Listening::weak_type> listeners_;
  std::vector<std::pair<std::string, std::vector<std::string>>> put_off_;
  TaskSet tasks_;
};

}  // namespace toolgate::state
