// A program that the gate started. It, and all that it starts, ends with its owner or the gate.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/async/event_loop.h"
#include "base/net/sockets.h"
#include "sandbox/launch.h"
#include "sandbox/linux/control.h"
#include "sandbox/linux/keeper.h"

namespace toolgate::sandbox {

class Process {
 public:
  static Result<std::unique_ptr<Process>> start(const Launch& launch);

  explicit Process(Keeper keeper);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Kills all of it. What this returns blocks until that is done, in place of the destructor.
  std::function<void()> abandon();

  void release();
  void signal_group(int signal);

  // One that belongs to the sandbox's network. Invalid if the keeper has gone.
  Fd new_socket(int family, Protocol protocol);

  // That network itself, for other launches to join.
  Result<Fd> network();

  // And its processes.
  Result<Fd> processes();

  // By then none of its descendants is left either, unless it shares processes.
  Task<ExitStatus> wait();
  // For one that does, after `wait`. False if its keeper was killed, so that some may be left.
  Task<bool> until_empty();
  // Kills all of it. It can still be waited for.
  void kill_all();

  // Runs each time that the program is stopped, as by Ctrl-Z, while a task waits for it.
  void on_stop(std::function<void()> handler) { on_stop_ = std::move(handler); }

  // In a sandbox of the full tier: closes each of the plan's closed paths that is not, before it
  // returns. An error if that takes a new sandbox.
  Result<> restore_fences(const Plan& plan);

 private:
  std::optional<Control> receive();
  Task<> receive_next();
  void wake_keeper();
  Fd ask_for(const Control& order);

  Forked keeper_;
  std::optional<Stream> control_;
  std::optional<ExitStatus> status_;
  std::optional<bool> was_emptied_;
  std::function<void()> on_stop_;
};

// A process with pipes for its standard streams.
struct Child {
  std::unique_ptr<Process> process;
  Fd input;
  Fd output;
  Fd errors;
};

Result<Child> spawn(Launch launch);

}  // namespace toolgate::sandbox
