// A program that is started again and again with no shell between, and how long it takes.
// Failures throw.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.h"

namespace toolgate {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Cost {
  double milliseconds = 0;
  double peak_mb = 0;  // Of its largest process.
};

// All that a program prints. It must succeed.
std::string output_of(Words words, const std::string& input_file = "/dev/null",
                      Cost* cost = nullptr);

// A field of a running process's status, such as VmRSS, in millions of bytes.
double memory_mb_of(pid_t process, std::string_view field);

// A program that runs until this is destroyed.
class BackgroundCommand {
 public:
  explicit BackgroundCommand(Words words);
  BackgroundCommand(const BackgroundCommand&) = delete;
  BackgroundCommand& operator=(const BackgroundCommand&) = delete;
  ~BackgroundCommand();

  pid_t id() const { return id_; }

  // Waits for it to print a line with `marker` in it, and returns the rest of that line.
  std::string text_after(std::string_view marker);

 private:
  Fd output_;
  pid_t id_ = -1;
};

class Timings {
 public:
  explicit Timings(std::string name = "");

  void add(std::chrono::duration<double, std::milli> time) { times_.push_back(time); }
  void add_since(std::chrono::steady_clock::time_point start);

  // In milliseconds.
  double percentile(std::size_t percent);

  std::string summary();

 private:
  std::string name_;
  std::vector<std::chrono::duration<double, std::milli>> times_;
};

class TimedCommand : public Timings {
 public:
  TimedCommand(std::string name, Words words, std::string input_file = "/dev/null");

  // From the start of the process until it has been waited for. It must succeed.
  void time_once();

 private:
  Words words_;
  std::string input_file_;
};

}  // namespace toolgate
