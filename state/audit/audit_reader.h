// Reads the audit trail back as calls, and checks its hash chains.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "state/audit/chain.h"

namespace toolgate::state {

// Oldest first.
std::vector<std::string> audit_files(const std::string& folder);

struct AuditProblem {
  std::string text;
  bool breaks_chain = true;  // A torn last line does not: a full disk or a crash leaves one.
};

class AuditReader {
 public:
  explicit AuditReader(std::string folder) : folder_(std::move(folder)) {}

  // The calls that ended since the last time, oldest first, each as one object. With
  // `include_running`, also those of which only the start is recorded.
  std::vector<std::string> read_calls(bool include_running);

  // Reads for the problems alone, and keeps no call.
  void verify();

  std::vector<AuditProblem> take_problems() { return std::exchange(problems_, {}); }
  std::size_t record_count() const { return record_count_; }

 private:
  struct Position {
    std::size_t offset = 0;
    std::size_t line = 0;
    Chain chain;
  };

  void read_file_from(const std::string& path, Position& position, bool is_final);
  void add_record(std::string_view line, const std::string& path, Position& position);

  std::string folder_;
  std::map<std::string, Position> positions_;
  std::map<std::string, std::string> running_;  // By session and number.
  std::vector<std::string> ended_;
  std::vector<AuditProblem> problems_;
  std::size_t record_count_ = 0;
  bool keeps_calls_ = true;
};

}  // namespace toolgate::state
