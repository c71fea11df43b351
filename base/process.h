// A child process, in a session of its own, that ends with its owner.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async/event_loop.h"
#include "base/async/task.h"
#include "base/fd.h"
#include "base/result.h"

namespace toolgate {

using Environment = std::map<std::string, std::string, std::less<>>;

const Environment& own_environment();

// Empty if it is unset.
std::string environment_variable(std::string_view name);

struct Command {
  std::vector<std::string> words;
  Environment environment;
  std::string cwd;

  bool operator==(const Command&) const = default;
};

// Where the first word leads, by the command's own folder and PATH.
std::optional<std::string> find_program(const Command& command);

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
  std::string describe() const;  // "exited with status 3"
};

class Process {
 public:
  // Takes over a child of this process that leads its own process group.
  static Result<std::unique_ptr<Process>> adopt(pid_t id);

  Process(pid_t id, Fd handle) : id_(id), handle_(std::move(handle)) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // Kills the whole group.

  void signal_group(int signal) const;
  Task<ExitStatus> wait();

 private:
  pid_t id_;
  Stream handle_;
};

// A process with pipes for its standard streams.
struct Child {
  std::unique_ptr<Process> process;
  Fd input;
  Fd output;
  Fd errors;
};

Result<Child> spawn(const Command& command);

}  // namespace toolgate
