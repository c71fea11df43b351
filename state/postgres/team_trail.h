// The trail in a team's store. Each run of a replica is one part, which all its sessions share.
#pragma once

#include <deque>

#include "state/audit/chain.h"
#include "state/audit/checkpoints.h"
#include "state/audit/trail.h"
#include "state/audit/trail_source.h"
#include "state/gate_key.h"
#include "state/postgres/link.h"

namespace toolgate::state {

// A record that could not be written is written later, once, so the chain has no gap. Its call was
// refused meanwhile, which the record after it says.
class TrailWriter {
 public:
  // For the link's script.
  static constexpr std::string_view preparation = R"(
    PREPARE add_records (text, text, text, text, text) AS
    INSERT INTO trail SELECT $1, $2::bigint + n, person, call, line
    FROM unnest(string_to_array($3, E'\n'), string_to_array($4, E'\n'), string_to_array($5, E'\n'))
      WITH ORDINALITY AS given (person, call, line, n)
    WHERE line <> '' ON CONFLICT DO NOTHING)";

  TrailWriter(const PgPool& pool, PgLink& link, const GateKey& key, const std::string& replica);

  std::unique_ptr<Trail> open(TrailOwner owner);
  // Waits a moment for all to be written and signed.
  Task<> finish();

 private:
  class OfSession;

  // Each has a line for each record.
  struct Batch {
    std::string people;
    std::string calls;
    std::string lines;
    std::int64_t count = 0;
    std::string last_hash;
    std::vector<Future<Result<>>> awaited;
  };

  Result<> add(const TrailOwner& owner, std::string_view record);
  Future<Result<>> written();
  Task<> write_all();
  Task<> hurry_now_and_then();
  Task<> sign();

  const PgPool& pool_;
  PgLink& link_;
  const GateKey& key_;
  std::string part_;
  Chain chain_;
  std::deque<Batch> queued_;
  bool is_front_sent_ = false;
  std::int64_t written_count_ = 0;
  std::string written_hash_;
  std::string signed_hash_;
  Checkpoints checkpoints_;
  bool is_signing_ = false;
  bool is_unsigned_ = false;
  Condition is_due_;
  Condition has_work_;
  TaskSet tasks_;
};

std::unique_ptr<TrailSource> read_team_trail(const PgPool& pool);

}  // namespace toolgate::state
