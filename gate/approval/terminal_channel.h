// Asks on the terminal that the command was typed in.
#pragma once

#include "gate/call/channel.h"

namespace toolgate::gate {

// `keyboard` must be opened for this alone, since it stops blocking.
Task<std::optional<std::string>> ask_on_terminal(const Question& question, Fd keyboard, int screen);

// It has no answer unless standard input and standard error are both terminals.
class TerminalChannel final : public Channel {
 public:
  Task<std::optional<std::string>> ask(const Question& question) override;
};

}  // namespace toolgate::gate
