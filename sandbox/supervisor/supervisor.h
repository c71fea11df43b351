// A thread of the gate that judges each act of one sandbox's programs. Landlock refuses them every
// change, so what is changed is changed here, after the rules have been asked.
#pragma once

#include <pthread.h>

#include <functional>
#include <memory>

#include "sandbox/access/path_rules.h"
#include "sandbox/plan.h"
#include "sandbox/supervisor/change_keeper.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/session_sockets.h"

namespace toolgate::sandbox {

// An act that waits, since the policy does not allow it.
struct Inquiry {
  std::uint64_t id = 0;
  std::string program;             // The command line of the process that waits.
  std::string folder;              // Its working folder.
  std::vector<std::string> words;  // Of the program that it wants to start, if it does.
  Objections objections;
  bool is_checkout = false;     // Its changes stand each for itself.
  std::optional<PortUse> port;  // In place of any objection.
};

class Supervisor {
 public:
  struct Terms {
    SharedRules rules;
    std::shared_ptr<ChangeKeeper> keeper;     // It may be null.
    std::shared_ptr<SessionSockets> sockets;  // Likewise.
    bool judges_first_program = false;
    // Called on the supervisor's thread. Each of the three below is called through it.
    std::function<void(std::move_only_function<void()>)> pass_on;
    std::function<void(Inquiry)> put;
    std::function<void(std::uint64_t id)> withdraw;  // Its process has gone, or was interrupted.
    std::function<void(const std::string&)> tell;
  };

  // `launched` is the gate's end of `Launch::supervisor`, for a sandbox that has been started.
  static Result<std::unique_ptr<Supervisor>> make(const Plan& plan, Terms terms, Fd launched = {});
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // For `Launch::supervisor`.
  int socket() const { return programs_end_.get(); }
  // Once the keeper has been started, since a process with no thread forks more cheaply.
  Result<> begin();

  // Any thread may call these. An act is done if all of its objections are cleared.
  // With lent sockets, a connection then goes to the `brokers_port`, or with 0 nowhere.
  void answer(std::uint64_t id, Cleared cleared, std::uint16_t brokers_port = 0);
  void adopt(SharedRules rules);

  struct Summary {
    std::vector<std::string> read_stand_ins;
    std::vector<std::string> notes;  // As `tell` gets them, which may be after the program's end.
  };
  // Of the time since the last one. It waits for the act in hand.
  Summary sum_up();

 private:
  class Watch;

  Supervisor() = default;

  std::unique_ptr<Watch> watch_;
  Fd programs_end_;
  std::optional<pthread_t> thread_;
};

}  // namespace toolgate::sandbox
