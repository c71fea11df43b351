#include "state/postgres/team_memory.h"

#include "base/digest.h"
#include "state/memory/memory_files.h"

namespace toolgate::state {
namespace {

std::string counter_name(const Counter& counter, const std::string& memory) {
  return sha256({counter.per ? "" : memory, "\n", counter.key}).substr(0, 32);
}

// Of its last calls, the oldest that would have to leave.
Result<Waits::value_type> wait_for_room(PgConnection& connection, const Counter& counter,
                                        const std::string& name) {
  const auto rows = connection.query(
      "SELECT CASE WHEN isfinite(until) THEN ceil(1000 * extract(epoch FROM until - "
      "clock_timestamp()))::bigint::text END FROM counted_calls WHERE counter = $1 AND until > "
      "clock_timestamp() ORDER BY until DESC OFFSET $2::text::bigint LIMIT 1",
      {name, std::to_string(counter.calls - 1)});
  TOOLGATE_CHECK(rows);
  if (rows->empty()) return std::nullopt;
  const std::string& wait = rows->front().front();
  return wait.empty() ? std::chrono::milliseconds::max()
                      : std::chrono::milliseconds(std::stoll(wait));
}

}  // namespace

// The database never has it, so its marks cannot be tested against guesses.
Result<std::string> TeamMemory::key() const {
  std::string key;
  while (key.size() < fingerprint_key_bytes) key += hex_of(key_.derived("fingerprints " + key));
  return key;
}

Result<> TeamMemory::add(const std::string& memory, const Marks& marks) const {
  return pool_.change(
      "INSERT INTO marks (memory, author, label, fingerprints) "
      "VALUES ($1, $2::text::smallint, $3, $4)",
      {memory,
       std::to_string(std::to_underlying(marks.author)),
       marks.label,
       {reinterpret_cast<const char*>(marks.fingerprints.data()),
        marks.fingerprints.size_bytes()}});
}

Result<> TeamMemory::read(const std::string& memory,
                          const std::function<void(const Marks&)>& take) const {
  constexpr std::size_t page_rows = 256;
  std::size_t bytes = 0;
  std::vector<Fingerprint> fingerprints;
  for (std::string last = "0";;) {
    const auto rows = pool_.query(
        format("SELECT id::text, author::text, label, fingerprints FROM marks WHERE memory = $1 "
               "AND id > $2::text::bigint ORDER BY marks.id LIMIT {}",
               page_rows),
        {memory, last});
    TOOLGATE_CHECK(rows);
    for (const std::vector<std::string>& row : *rows) {
      bytes += row[3].size();
      if (bytes > max_memory_bytes)
        return fail("its memory is past the limit of {} MiB", max_memory_bytes >> 20U);
      fingerprints.resize(row[3].size() / sizeof(Fingerprint));
      row[3].copy(reinterpret_cast<char*>(fingerprints.data()),
                  std::span(fingerprints).size_bytes());
      take({static_cast<Author>(std::stoi(row[1])), row[2], fingerprints});
      last = row[0];
    }
    if (rows->size() < page_rows) return {};
  }
}

Result<> TeamMemory::lead(const std::string& /*name*/, const std::string& /*memory*/) const {
  return fail("a team's store serves no agent's hook");
}

Result<Waits> TeamMemory::count(const std::string& /*project*/, const std::string& memory,
                                const std::vector<Counter>& counters, Counting counting) const {
  Waits waits;
  const auto counted = pool_.in_transaction([&](PgConnection& connection) -> Result<> {
    bool is_counted = counting == Counting::count;
    if (is_counted)
      TOOLGATE_CHECK(connection.execute("SELECT pg_advisory_xact_lock(lock_of('counting'))"));
    for (const Counter& counter : counters) {
      const auto wait = wait_for_room(connection, counter, counter_name(counter, memory));
      TOOLGATE_CHECK(wait);
      waits.push_back(*wait);
      is_counted = is_counted && (!*wait || counter.may_pass);
    }
    for (const Counter& counter : is_counted ? counters : std::vector<Counter>()) {
      TOOLGATE_CHECK(connection.query(
          "INSERT INTO counted_calls VALUES ($1, nullif($2, ''), coalesce(clock_timestamp() + "
          "nullif($3, '')::bigint * interval '1 ms', 'infinity'))",
          {counter_name(counter, memory), counter.per ? "" : memory,
           counter.per ? std::to_string(counter.per->count()) : ""}));
    }
    return {};
  });
  TOOLGATE_CHECK(counted);
  return waits;
}

}  // namespace toolgate::state
