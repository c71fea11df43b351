// Carries a command's output to the streams of the shell that stands for it, with secrets masked.
#pragma once

#include <array>
#include <list>
#include <memory>

#include "base/async/writer.h"
#include "gate/confine/command_sandbox.h"
#include "gate/confine/masked_output.h"

namespace toolgate::agents {

class CommandStreams {
 public:
  // Gives the order its ends.
  Result<> connect(std::array<Fd, 3>& shells, gate::CommandOrder& order, const Secrets& secrets);

  // Among its errors, while those are open.
  void say(const std::string& text);
  // Until all that was written before now has arrived.
  Task<> until_drained();
  // Closes each of the shell's streams once nothing writes to it any more: an agent may wait for
  // that, and a job that was left running has often let go of them.
  Task<> close_when_unused();
  const std::string& last_output() const { return last_output_; }

 private:
  struct Relay {
    Relay(Fd from, Fd to, const Secrets& secrets)
        : source(std::move(from), secrets, gate::MaskedOutput::Binary::masked),
          sink(std::make_unique<Writer>(std::move(to))) {}

    gate::MaskedOutput source;
    std::unique_ptr<Writer> sink;
    bool is_done = false;
  };

  Result<Fd> add_relay(Fd to, const Secrets& secrets);
  Task<> pump(Relay& relay);

  std::list<Relay> relays_;  // The last has the errors.
  std::string last_output_;
  bool is_within_line_ = false;
  Condition moved_;
  TaskSet pumps_;
};

}  // namespace toolgate::agents
