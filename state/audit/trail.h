// Where one session's audit records go.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/async/future.h"
#include "base/result.h"

namespace toolgate::state {

struct TrailOwner {
  std::string session;
  bool spans_processes = false;
  std::function<std::uint64_t()> size_limit;  // Of the whole trail, as the policy has it now.
  std::string person;
};

class Trail {
 public:
  struct Slot {
    std::int64_t call = 0;     // Its number, which another process may have moved on.
    bool starts_part = false;  // Earlier records may be removed without this one.
  };

  virtual ~Trail() = default;

  // Before a call's first record.
  virtual Result<Slot> begin_call(std::int64_t number) = 0;
  virtual Result<> add(std::string_view record) = 0;
  // The records of calls that came together are written at once.
  virtual Future<Result<>> written() = 0;
  virtual Result<> write_now() = 0;
};

}  // namespace toolgate::state
