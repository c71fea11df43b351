// Reads the audit trail back as calls, and checks its hash chains and its checkpoints.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "state/audit/chain.h"
#include "state/audit/checkpoints.h"
#include "state/audit/trail_source.h"

namespace toolgate::state {

struct SignedSpan {
  std::string since;
  std::string until;
  std::size_t unsigned_records = 0;
};

class AuditReader {
 public:
  explicit AuditReader(std::unique_ptr<TrailSource> source) : source_(std::move(source)) {}

  // Takes the calls that ended since the last time, oldest first, each as one object. With
  // `include_running`, also those of which only the start is recorded. `is_wanted` has seen them
  // all, in any order, before the first is taken.
  void read_calls(bool include_running, const std::function<bool(Json)>& is_wanted,
                  const std::function<void(Json)>& take);
  // Some calls, newest first. It checks no chain.
  Result<std::vector<std::string>> search(const TrailSearch& sought);

  // Both read for the problems alone, and keep no call.
  void verify();
  SignedSpan verify(const PublicKey& key);

  std::vector<AuditProblem> take_problems() { return std::exchange(problems_, {}); }
  std::size_t record_count() const { return record_count_; }

 private:
  struct Part {
    std::size_t lines = 0;
    std::size_t signed_lines = 0;
    Chain chain;
    std::set<std::string> unmet;  // Of its checkpoints.
  };

  void note(std::vector<AuditProblem> problems);
  // Missing if it is no record that can be used.
  Json check_line(const std::string& name, std::string_view line);
  // The call that this record ends, if it does.
  std::optional<std::string> add_record(Json record);

  std::unique_ptr<TrailSource> source_;
  std::map<std::string, Part> parts_;
  std::map<std::string, std::string> running_;  // By session and number.
  std::vector<AuditProblem> problems_;
  std::size_t record_count_ = 0;
};

}  // namespace toolgate::state
