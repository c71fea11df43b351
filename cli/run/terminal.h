// The user's terminal under `run`. The program has it, through one of its own, and the gate borrows
// it for a question.
#pragma once

#include <termios.h>

#include "base/async/event_loop.h"
#include "gate/call/channel.h"

namespace toolgate::cli {

class RunTerminal final : public gate::Channel {
 public:
  RunTerminal() = default;
  RunTerminal(const RunTerminal&) = delete;
  RunTerminal& operator=(const RunTerminal&) = delete;
  ~RunTerminal() { close(); }

  // Makes the program's terminal, if the gate is in the foreground of one that is both its input
  // and its output. The user's is then in raw mode, and its keys are passed on, until `close`.
  bool open();
  void close();
  bool is_open() const { return static_cast<bool>(master_); }
  int programs_end() const { return slave_.get(); }
  Fd output() const { return Fd::duplicate(master_.get()); }
  void close_programs_end() { slave_ = Fd(); }

  void copy_size() const;
  // Around a time in which the user's shell or a question has the terminal.
  void hand_back();
  void take_over();

  // No answer while the program uses the terminal, as an editor or an agent does.
  Task<std::optional<std::string>> ask(const gate::Question& question) override;
  // The program's output has to wait for this, or it could draw over a question.
  Task<> until_free();

 private:
  termios usual_{};
  Fd master_;
  Fd slave_;
  bool is_asking_ = false;
  Condition freed_;
  TaskSet typing_;
};

}  // namespace toolgate::cli
