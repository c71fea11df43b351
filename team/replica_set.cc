#include "team/replica_set.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/digest.h"
#include "base/text.h"

namespace toolgate::team {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_opening_bytes = std::size_t{1} << 20U;
// A replica that was killed holds its lock until the store has noticed.
constexpr int max_placings = 10;

// Where a replica takes requests. Empty if it has stepped back, or is frozen.
constexpr std::string_view url_of_replica =
    "SELECT url FROM replicas WHERE greatest(seen, pg_postmaster_start_time()) > now() - "
    "interval '15 s' AND id = ";

// A key is a secret, and its digest is not.
std::string stored_key(const std::string& key) {
  return sha256({key});
}

// Each replica does it now and then. A session's memory and counts go with it.
std::string sweeping() {
  return format(
      R"(WITH a AS (DELETE FROM sessions WHERE used < now() - interval '{} ms' - interval '1 min'),
              b AS (DELETE FROM grants WHERE session <> '' AND created < now() - interval '1 day'),
              c AS (DELETE FROM counted_calls WHERE until < now()),
              d AS (DELETE FROM prompts WHERE changed < now() - interval '1 hour'
                      AND NOT is_there(waiting_at))
         SELECT)",
      mcp::longest_idle_session.count());
}

}  // namespace

ReplicaSet::ReplicaSet(state::TeamStore& store, PeoplesGates& people)
    : store_(store),
      gate_(people.common()),
      listening_(store.link().listen([&people](std::string_view topic, std::string_view person) {
        if (topic != "prompt") people.reread_store_for(person);
      })) {}

// Two cannot listen at one place, so an earlier one there is gone.
Result<> ReplicaSet::announce(const std::string& url) {
  tasks_.start(show_life());
  return store_.pool().change(
      "WITH gone AS (DELETE FROM replicas WHERE url IN ($2, '') AND NOT is_there(id)) "
      "INSERT INTO replicas VALUES ($1, $2)",
      {mcp::own_replica(), url});
}

// It also finds out that the store has stalled, while no call would.
Task<> ReplicaSet::show_life() {
  while (true) {
    co_await sleep_for(2s);
    const auto showing =
        ask("UPDATE replicas SET seen = now() WHERE id = $1", {mcp::own_replica()});
    const auto start = std::chrono::steady_clock::now();
    const Result<state::SqlRows> shown = co_await showing;
    if (!shown && std::chrono::steady_clock::now() - start > 1s) store_.link().doubt();
  }
}

Future<Result<state::SqlRows>> ReplicaSet::ask(std::string sql,
                                               std::vector<std::string> values) const {
  return off_loop(Chore::files,
                  [&pool = store_.pool(), sql = std::move(sql), values = std::move(values)] {
                    return pool.query(sql, {values.begin(), values.end()});
                  });
}

// Any replica can serve a stateless session, unless that may have a process.
bool ReplicaSet::is_anywhere(std::string_view opening) const {
  const Settings& settings = gate_.policy()->settings();
  return opening.empty() && settings.builtins.empty() && settings.plugins.empty() &&
         std::ranges::all_of(settings.servers, &std::string::empty, &ServerSettings::command);
}

Task<mcp::Replicas::Whereabouts> ReplicaSet::place(std::string key,
                                                   std::optional<std::string> opening,
                                                   mcp::HttpVisit& visit) {
  if (opening.value_or("").size() > max_opening_bytes)
    co_return HttpProblem{413, "initialize is longer than the limit of 1 MiB"};
  const std::string& own = mcp::own_replica();
  const std::string row_key = stored_key(key);
  const std::string columns = format("id, opening, replica, ({} replica)", url_of_replica);
  for (int placing = 0; placing < max_placings; ++placing) {
    const auto looking =
        opening ? ask(format("INSERT INTO sessions VALUES ($1, $2, $3, $4) ON CONFLICT (key) DO "
                             "UPDATE SET used = now() RETURNING {}",
                             columns),
                      {row_key, random_hex(8), *opening, own})
                : ask(format("SELECT {} FROM sessions WHERE key = $1", columns), {row_key});
    const Result<state::SqlRows> rows = co_await looking;
    if (!rows) co_return HttpProblem{503, "the store cannot be reached; nothing was run"};
    if (rows->empty()) co_return Unknown();
    const std::vector<std::string>& row = rows->front();
    const Here here{row[0], row[1]};
    const std::string& replica = row[2];
    if (replica == own || is_anywhere(here.opening)) co_return here;
    if (Relay::has_passed(visit)) co_return Relay::misdirected();

    if (const auto kept = co_await relay_.pass(row[3], visit)) co_return Passed{*kept};
    if (has_stepped_back_) break;
    const auto claiming = ask(
        format("UPDATE sessions SET replica = $3, used = now() WHERE key = $1 AND replica = $2 AND "
               "(NOT is_there($2) OR coalesce(({} $2), '') = '') RETURNING id",
               url_of_replica),
        {row_key, replica, own});
    const Result<state::SqlRows> claimed = co_await claiming;
    if (claimed && !claimed->empty()) co_return here;
    co_await sleep_for(placing * 20ms);
  }
  co_return HttpProblem{503,
                        "the replica that has this session cannot be reached, so nothing was run; "
                        "if that lasts, check its --advertise"};
}

Task<std::optional<mcp::Replicas::Passed>> ReplicaSet::pass_to(std::string replica,
                                                               mcp::HttpVisit& visit) {
  if (Relay::has_passed(visit)) co_return std::nullopt;
  const auto looking = ask(format("{} $1", url_of_replica), {std::move(replica)});
  const Result<state::SqlRows> rows = co_await looking;
  if (!rows || rows->empty()) co_return std::nullopt;
  const auto kept = co_await relay_.pass(rows->front().front(), visit);
  co_return kept ? std::optional(Passed{*kept}) : std::nullopt;
}

Task<std::vector<std::string>> ReplicaSet::keep(std::map<std::string, std::string> sessions) {
  const auto swept = ask(sweeping(), {});
  std::ignore = co_await swept;
  std::map<std::string, std::string> keys;  // By the id of each that has not been seen to be here.
  std::vector<std::string> ids;
  for (auto& [key, id] : sessions) {
    keys[id] = key;
    ids.push_back(id);
  }
  std::vector<std::string> lost;
  if (ids.empty()) co_return lost;
  const auto touching =
      ask("UPDATE sessions SET used = now() WHERE id IN (SELECT id FROM sessions WHERE id = ANY "
          "(string_to_array($1, ' ')) ORDER BY id FOR NO KEY UPDATE) RETURNING id, replica, "
          "left(opening, 1)",
          {join(ids, " ")});
  const Result<state::SqlRows> rows = co_await touching;
  if (!rows) co_return lost;
  for (const std::vector<std::string>& row : *rows) {
    if (row[1] == mcp::own_replica() || is_anywhere(row[2])) keys.erase(row[0]);
  }
  for (auto& [id, key] : keys) lost.push_back(std::move(key));
  co_return lost;
}

Task<> ReplicaSet::end(std::string key) {
  const auto ending = ask("DELETE FROM sessions WHERE key = $1 AND replica = $2",
                          {stored_key(key), mcp::own_replica()});
  std::ignore = co_await ending;  // At worst it grows old.
}

Task<> ReplicaSet::step_back() {
  has_stepped_back_ = true;
  const auto leaving = ask("UPDATE replicas SET url = '' WHERE id = $1", {mcp::own_replica()});
  std::ignore = co_await leaving;  // Then its lock tells, once it has gone.
}

}  // namespace toolgate::team
