// A trail as it is stored: parts, each a chain of lines. All may block.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace toolgate::state {

struct AuditProblem {
  std::string text;
  bool breaks_chain = true;  // A torn last line does not: a full disk or a crash leaves one.
};

// For the calls at a gateway that have all of `words` in their first record.
struct TrailSearch {
  std::optional<std::string> person;
  std::vector<std::string> words;  // In lower case.
  std::size_t latest = 0;
};

class TrailSource {
 public:
  using Take = std::function<void(const std::string& part, std::string_view line)>;

  virtual ~TrailSource() = default;

  // The lines that are new since the last time, in order within each part. Unless it `is_final`,
  // one that is still being written is left for the next.
  virtual std::vector<AuditProblem> read(const Take& take, bool is_final) = 0;
  // At least the records of the calls that are sought.
  virtual std::vector<AuditProblem> search(const TrailSearch& /*sought*/, const Take& take) {
    return read(take, false);
  }
  virtual Result<std::string> checkpoints() = 0;
  // For a message.
  virtual std::string place_of(const std::string& part) const = 0;
};

// Oldest first.
std::vector<std::string> audit_files(const std::string& folder);

std::unique_ptr<TrailSource> read_audit_folder(std::string folder);
std::unique_ptr<TrailSource> read_trail_files(const std::string& state_folder);

}  // namespace toolgate::state
