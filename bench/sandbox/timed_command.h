// A program that is started again and again with no shell between, and how long it takes.
// Failures throw.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace toolgate {

using Words = std::vector<std::string>;

// All that a program prints. It must succeed.
std::string output_of(Words words);

class TimedCommand {
 public:
  TimedCommand(std::string name, Words words);

  // From the start of the process until it has been waited for. It must succeed.
  void time_once();

  // In milliseconds.
  double percentile(std::size_t percent);

  std::string summary();

 private:
  std::string name_;
  Words words_;
  std::vector<std::chrono::duration<double, std::milli>> times_;
};

}  // namespace toolgate
