#include "state/postgres/team_trail.h"

#include "base/async/workers.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_queued_batches = 64;
// The record of a call's end waits so long for one that is awaited, to share its commit.
constexpr Duration longest_delay = 50ms;
constexpr Duration signing_period = 500ms;

// One writer has the part, so its latest checkpoint speaks for all before it. `seen` is the list as
// this replica last wrote it: what has gone from it since is put back, and so shows as missing.
Result<Checkpoints> sign_part_end(const PgPool& pool, const GateKey& key, Checkpoints seen,
                                  const std::pair<std::string, std::string>& end) {
  const auto stored = pool.in_transaction([&](PgConnection& connection) -> Result<> {
    const auto rows = connection.query("SELECT checkpoints FROM gate FOR UPDATE");
    TOOLGATE_CHECK(rows);
    if (rows->empty()) return fail("the store has lost the row of its table `gate`");
    const std::string& text = rows->front().front();
    auto list = Checkpoints::read(text, key.public_key());
    if (!list && !text.empty() && seen.hashes.empty()) return std::unexpected(list.error());
    if (list) {
      const bool is_older = list->head.count < seen.head.count;
      for (auto& [part, hashes] : seen.hashes) {
        if (is_older || !list->hashes.contains(part)) list->hashes[part].merge(hashes);
      }
      list->head.count = std::max(list->head.count, seen.head.count);
      seen = std::move(*list);
    }
    seen.hashes[end.first] = {end.second};
    TOOLGATE_CHECK(connection.query("UPDATE gate SET checkpoints = $1", {seen.signed_now(key)}));
    return {};
  });
  TOOLGATE_CHECK(stored);
  return seen;
}

class TeamTrailSource final : public TrailSource {
 public:
  explicit TeamTrailSource(const PgPool& pool) : pool_(pool) {}

  std::vector<AuditProblem> read(const Take& take, bool /*is_final*/) override {
    const auto parts = pool_.query(
        "WITH RECURSIVE parts (part) AS (SELECT min(part) FROM trail UNION ALL SELECT (SELECT "
        "min(part) FROM trail WHERE part > parts.part) FROM parts WHERE part IS NOT NULL) "
        "SELECT part FROM parts WHERE part IS NOT NULL");
    if (!parts) return {{parts.error().message}};
    for (const std::vector<std::string>& row : *parts) {
      if (const Result<> read = read_part(row.front(), take); !read)
        return {{read.error().message}};
    }
    return {};
  }

  // A call's end is in its part, after its start, and has the same person.
  std::vector<AuditProblem> search(const TrailSearch& sought, const Take& take) override {
    const auto rows = pool_.query(
        format(R"(SELECT start.part, start.line, (SELECT line FROM trail WHERE person = start.person
               AND written BETWEEN start.written AND start.written + interval '1 day'
               AND call = start.call AND number > start.number ORDER BY written LIMIT 1)
             FROM (SELECT * FROM trail WHERE {} AND strpos(line, '"identity":') > 0
               AND NOT EXISTS (SELECT FROM unnest(string_to_array($2, ' ')) AS word
                 WHERE strpos(lower(line COLLATE "C"), word) = 0)
               ORDER BY written DESC LIMIT {}) AS start ORDER BY start.written, start.number)",
               sought.person ? "person = $1" : "$1 = ''", sought.latest),
        {sought.person.value_or(""), join(sought.words, " ")});
    if (!rows) return {{rows.error().message}};
    for (const std::vector<std::string>& row : *rows) {
      take(row[0], row[1]);
      if (Json::parse(row[2]).value_or(Json())["identity"].is_missing()) take(row[0], row[2]);
    }
    return {};
  }

  Result<std::string> checkpoints() override {
    const auto rows = pool_.query("SELECT checkpoints FROM gate");
    TOOLGATE_CHECK(rows);
    return rows->empty() ? "" : rows->front().front();
  }

  std::string place_of(const std::string& part) const override {
    return format("the store's part {}", visible(part));
  }

 private:
  Result<> read_part(const std::string& part, const Take& take) {
    constexpr std::size_t page_rows = 1000;
    std::string& last = positions_.try_emplace(part, std::to_string(INT64_MIN)).first->second;
    while (true) {
      const auto rows =
          pool_.query(format("SELECT number::text, line FROM trail WHERE part = $1 AND number > "
                             "$2::text::bigint ORDER BY trail.number LIMIT {}",
                             page_rows),
                      {part, last});
      TOOLGATE_CHECK(rows);
      for (const std::vector<std::string>& row : *rows) take(part, row[1]);
      if (!rows->empty()) last = rows->back().front();
      if (rows->size() < page_rows) return {};
    }
  }

  const PgPool& pool_;
  std::map<std::string, std::string> positions_;
};

}  // namespace

class TrailWriter::OfSession final : public Trail {
 public:
  OfSession(TrailWriter& writer, TrailOwner owner) : writer_(writer), owner_(std::move(owner)) {}

  Result<Slot> begin_call(std::int64_t number) override {
    return Slot{number, !std::exchange(has_call_, true)};
  }
  Result<> add(std::string_view record) override { return writer_.add(owner_, record); }
  Future<Result<>> written() override { return writer_.written(); }
  Result<> write_now() override { return {}; }

 private:
  TrailWriter& writer_;
  TrailOwner owner_;
  bool has_call_ = false;
};

TrailWriter::TrailWriter(const PgPool& pool, PgLink& link, const GateKey& key,
                         const std::string& replica)
    : pool_(pool),
      link_(link),
      key_(key),
      part_(format("{}-{}", replace_all(audit_timestamp(), ":", ""), replica)) {
  tasks_.start(write_all());
  tasks_.start(hurry_now_and_then());
}

std::unique_ptr<Trail> TrailWriter::open(TrailOwner owner) {
  return std::make_unique<OfSession>(*this, std::move(owner));
}

Task<> TrailWriter::finish() {
  const auto deadline = std::chrono::steady_clock::now() + store_patience;
  while ((!queued_.empty() || signed_hash_ != written_hash_) &&
         std::chrono::steady_clock::now() < deadline) {
    is_due_.notify();
    co_await sign();
    co_await sleep_for(10ms);
  }
  if (!queued_.empty()) log_line("the records of the last ends and refusals could not be stored");
}

Result<> TrailWriter::add(const TrailOwner& owner, std::string_view record) {
  if (queued_.empty() || queued_.back().lines.size() >= batch_bytes ||
      (is_front_sent_ && queued_.size() == 1)) {
    if (queued_.size() == max_queued_batches) return fail("the store takes no records");
    queued_.emplace_back();
  }
  Batch& batch = queued_.back();
  batch.people.append(owner.person).push_back('\n');
  batch.calls += format("{}/{}\n", owner.session, Json::trusted(record)["call"].raw());
  chain_.seal(record, batch.lines);
  batch.last_hash = chain_.last_hash();
  ++batch.count;
  has_work_.notify();
  return {};
}

Future<Result<>> TrailWriter::written() {
  if (link_.is_up()) {
    is_due_.notify();
    return queued_.back().awaited.emplace_back();
  }
  const Future<Result<>> refused;
  refused.resolve(fail("the store cannot be reached"));
  return refused;
}

Task<> TrailWriter::write_all() {
  while (true) {
    if (queued_.empty() || queued_.back().awaited.empty()) co_await is_due_.changed();
    for (bool goes_on = !queued_.empty(); goes_on;) {
      Batch& batch = queued_.front();
      is_front_sent_ = true;
      const std::string before = std::to_string(written_count_);
      Task<Result<>> writing =
          link_.run("add_records", {part_, before, batch.people, batch.calls, batch.lines});
      const Result<> outcome = co_await writing;
      for (Batch& each : queued_) {
        if (outcome && &each != &batch) break;
        for (const auto& awaited : std::exchange(each.awaited, {})) awaited.resolve(outcome);
      }
      if (!outcome) break;
      written_count_ += batch.count;
      written_hash_ = std::move(batch.last_hash);
      queued_.pop_front();
      is_front_sent_ = false;
      goes_on = queued_.size() > 1 || (!queued_.empty() && !queued_.front().awaited.empty());
    }
  }
}

Task<> TrailWriter::hurry_now_and_then() {
  for (auto signed_at = std::chrono::steady_clock::now();;) {
    if (queued_.empty() && signed_hash_ == written_hash_) co_await has_work_.changed();
    co_await sleep_for(longest_delay);
    is_due_.notify();
    if (const auto now = std::chrono::steady_clock::now(); now - signed_at >= signing_period) {
      signed_at = now;
      tasks_.start(sign());
    }
  }
}

Task<> TrailWriter::sign() {
  if (signed_hash_ == written_hash_ || std::exchange(is_signing_, true)) co_return;
  const std::string hash = written_hash_;
  const auto signing = off_loop(
      Chore::files, [&pool = pool_, &key = key_, seen = checkpoints_,
                     end = std::pair(part_, hash)] { return sign_part_end(pool, key, seen, end); });
  Result<Checkpoints> list = co_await signing;
  if (list) {
    checkpoints_ = std::move(*list);
    signed_hash_ = hash;
  }
  if (!std::exchange(is_unsigned_, !list) && !list)
    log_line("the trail is not signed for now: " + list.error().message);
  is_signing_ = false;
}

std::unique_ptr<TrailSource> read_team_trail(const PgPool& pool) {
  return std::make_unique<TeamTrailSource>(pool);
}

}  // namespace toolgate::state
