// A line on the terminal that says what a command is busy with, once that takes a while.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <optional>
#include <string>

namespace toolgate::cli {

// It shows for as long as this exists, and only where standard error is a terminal.
class Progress {
 public:
  explicit Progress(std::string doing);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Before anything else is printed. It comes back after a silence.
  static void make_way();

 private:
  void show();

  std::string doing_;
  bool is_over_ = false;
  std::condition_variable ended_;
  std::optional<pthread_t> thread_;
};

}  // namespace toolgate::cli
