// The commands that go on after their call, each with a log, until the session ends.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "gate/sandbox/command_sandbox.h"

namespace toolgate {

class BackgroundJobs {
 public:
  BackgroundJobs(CommandSandbox& sandbox, std::string log_folder)
      : sandbox_(sandbox), log_folder_(std::move(log_folder)) {}

  // Returns the path of its log.
  Result<std::string> start(CommandOrder order, Duration timeout);
  // Takes the path that `start` returned.
  void stop(const std::string& log);

 private:
  Task<> follow(std::unique_ptr<RunningCommand> command, std::string path, Fd log,
                Duration timeout);

  CommandSandbox& sandbox_;
  std::string log_folder_;
  std::unique_ptr<SessionFolder> logs_;
  std::size_t started_ = 0;
  std::map<std::string, TaskSet::Id> running_;  // By log.
  TaskSet tasks_;
};

}  // namespace toolgate
