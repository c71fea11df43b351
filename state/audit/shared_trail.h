// The audit file of a session whose calls each come in a process of their own.
#pragma once

#include <cstddef>
#include <string>

#include "base/os/fd.h"
#include "base/result.h"

namespace toolgate::state {

struct LockedTrail {
  Fd file;  // Open for appending. Other processes wait until it is closed.
  std::string path;
  std::string last_line;  // Without its line feed. Empty in a new file.
};

// The first of `STEM-1.jsonl`, `STEM-2.jsonl`, … that is below `max_bytes` and ends in a whole
// line.
Result<LockedTrail> lock_shared_trail(const std::string& stem, std::size_t max_bytes);

}  // namespace toolgate::state
