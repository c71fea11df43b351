// The commands that go on after their call, each with a log, until the session ends.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "gate/confine/command_sandbox.h"

namespace toolgate::tools {

class BackgroundJobs {
 public:
  BackgroundJobs(gate::CommandSandbox& sandbox, std::string log_folder)
      : sandbox_(sandbox), log_folder_(std::move(log_folder)) {}

  // Returns the path of its log.
  Task<Result<std::string>> start(gate::CommandOrder order, Duration timeout);
  // Each takes the path that `start` returned.
  Task<Result<>> stop(std::string log);
  // Whether it succeeded.
  Task<bool> until_ended(std::string log);

 private:
  Result<Fd> open_log(const std::string& name);
  Task<> follow(std::unique_ptr<gate::RunningCommand> command, std::string path, Fd log,
                Duration timeout);

  gate::CommandSandbox& sandbox_;
  std::string log_folder_;
  std::unique_ptr<gate::SessionFolder> logs_;
  std::size_t started_ = 0;
  std::size_t starting_ = 0;
  std::map<std::string, Future<>> running_;  // By log, each with the order to stop.
  std::map<std::string, bool> succeeded_;    // Of those that ended.
  Condition one_ended_;
  TaskSet tasks_;
};

}  // namespace toolgate::tools
