// Puts any number of records in the order of their times, in bounded memory.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/os/fd.h"

namespace toolgate::state {

// Sorted runs of them go to a file with no name, and are merged at the end. Where no such file can
// be written, they stay in memory.
class TimeOrder {
 public:
  explicit TimeOrder(std::size_t run_bytes = std::size_t{4} << 20U) : run_bytes_(run_bytes) {}

  // An object on one line.
  void add(std::string record);
  // Oldest first; those of one time as they were added.
  Result<> take_all(const std::function<void(Json)>& take);

 private:
  struct Run;

  void spill();

  std::size_t run_bytes_;
  std::vector<std::string> held_;
  std::size_t held_bytes_ = 0;
  Fd file_;
  std::vector<off_t> run_ends_;
  bool can_spill_ = true;
};

void sort_by_time(std::vector<std::string>& records);

}  // namespace toolgate::state
